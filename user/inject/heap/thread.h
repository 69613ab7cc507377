/* Counts and samples one thread's calls. What every traced call does is inline. */
#pragma once

#include "inject/heap/followed.h"
#include "inject/heap/sampler.h"
#include "inject/inject.h"

/* Small, since a library that is loaded late gets initial-exec storage from a reserve of 1.6 KiB.
 */
struct heap_thread {
	struct heap_area *area;
	struct heap_slot *slot;
	const void *last_block; /* that it allocated, unless it has freed that since */
	uint32_t generation, revision;
	uint16_t epoch;
	bool is_inside; /* a counted call: those within it, or in a signal's handler, are not */
	bool shares_slot;
	bool has_failed;
	bool is_searching, has_witnessed; /* for next.c */
	uint8_t exit_rounds;
	struct sampler sampler;
};

extern __attribute__((visibility("hidden"))) _Thread_local struct heap_thread this_thread;

#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define INLINE static inline __attribute__((always_inline))
#define CALLER __builtin_return_address(0)

/* Unlike inject_wants() it calls nothing, so its caller needs no frame. False while unknown. */
INLINE bool heap_is_idle(void)
{
	const uint32_t *wanted = __atomic_load_n(&inject_page.wanted, __ATOMIC_ACQUIRE);

	return LIKELY(wanted) &&
	       LIKELY(!(__atomic_load_n(wanted, __ATOMIC_RELAXED) & 1 << TOPIC_HEAP));
}

bool thread_prepare(void);
void thread_sample(const void *block, size_t bytes, uint64_t flags, const void *caller);
void thread_check_periods(void);
void thread_fail(size_t bytes, uint64_t flags, const void *caller);
/* Returns whether the block was followed. */
bool thread_release(const void *block, enum heap_release release);
void thread_undo_release(const void *block);

/* Whether to count a call that did not find the heap idle. If so, thread_leave() must follow. */
INLINE bool thread_enter(void)
{
	if (UNLIKELY(this_thread.is_inside))
		return false;
	this_thread.is_inside = true;
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	if (LIKELY(this_thread.slot && this_thread.generation == inject_generation() &&
		   this_thread.revision ==
			   __atomic_load_n(&this_thread.area->settings.revision, __ATOMIC_ACQUIRE)))
		return true;
	return thread_prepare();
}

INLINE void thread_leave(void)
{
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	this_thread.is_inside = false;
}

INLINE void thread_add(uint64_t *counter, uint64_t amount)
{
	if (UNLIKELY(this_thread.shares_slot))
		__atomic_fetch_add(counter, amount, __ATOMIC_RELAXED);
	else
		__atomic_store_n(counter, *counter + amount, __ATOMIC_RELAXED);
}

INLINE void thread_count_allocation(const void *block, size_t bytes, uint64_t flags,
				    const void *caller)
{
	if (UNLIKELY(!block)) {
		thread_fail(bytes, flags, caller);
		return;
	}

	/* No block has 2^58 bytes; the mask only keeps the index within the slot. */
	uint64_t doubled = (bytes & ((1ULL << (HEAP_CLASSES - 1)) - 1)) * 2 + 1;
	struct heap_class *class = this_thread.slot->classes + (63U ^ __builtin_clzll(doubled));

	/* Or the compiler would compute the address anew for each access. */
	__asm__("" : "+r"(class));
	if (UNLIKELY(this_thread.shares_slot)) {
		thread_add(&class->allocations, 1);
		thread_add(&class->bytes, bytes);
	} else {
		__atomic_store_n(&class->allocations, class->allocations + 1, __ATOMIC_RELAXED);
		__atomic_store_n(&class->bytes, class->bytes + bytes, __ATOMIC_RELAXED);
	}
	this_thread.last_block = block;
	if (UNLIKELY(sampler_takes(&this_thread.sampler, bytes)))
		thread_sample(block, bytes, flags, caller);
	else if (UNLIKELY(sampler_has_waited(&this_thread.sampler)))
		thread_check_periods();
}

/* All that the free of a block that is not followed needs; false for one that may be. */
INLINE bool thread_skips_free(const void *block)
{
	if (UNLIKELY(followed_may_have(block)))
		return false;
	if (block == this_thread.last_block)
		this_thread.last_block = NULL;
	return true;
}

/* Comes before the free itself, after which another thread may get the address. */
INLINE void thread_count_free(const void *block)
{
	if (thread_skips_free(block))
		return;

	bool is_last = block == this_thread.last_block;

	thread_release(block, is_last ? RELEASE_TEMPORARY : RELEASE_FREED);
	if (is_last)
		this_thread.last_block = NULL;
}

INLINE size_t saturated_product(size_t count, size_t bytes)
{
	size_t product;

	return __builtin_mul_overflow(count, bytes, &product) ? SIZE_MAX : product;
}
