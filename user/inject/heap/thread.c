/* The rare parts of a counted call: a thread's slot from its first call to its exit, and samples.
 */
#include "inject/heap/thread.h"

#include <errno.h>
#include <pthread.h>

#include "inject/heap/next.h"

_Static_assert(sizeof(struct heap_area) <= INJECT_HEAP_AREA_SIZE, "it must fit");

/* A destructor of the job's that runs after ours still counts for its thread. */
#define EXIT_ROUNDS 2

_Thread_local struct heap_thread this_thread;

static enum heap_reach reach;
static pthread_key_t exit_key;
static bool has_exit_key;

INJECT_EXPORT __attribute__((noinline)) void stepscope_heap_sampled(uint64_t address,
								    uint64_t bytes, uint64_t weight,
								    uint64_t flags, uint64_t caller)
{
	__asm__ volatile("nop" : : "r"(address), "r"(bytes), "r"(weight), "r"(flags), "r"(caller));
}

INJECT_EXPORT __attribute__((noinline)) void stepscope_heap_released(uint64_t address,
								     uint64_t release)
{
	__asm__ volatile("nop" : : "r"(address), "r"(release));
}

static void share_slot(void)
{
	this_thread.shares_slot = true;
	this_thread.slot = &this_thread.area->slots[0];
}

static void give_slot_up(void *value)
{
	if (++this_thread.exit_rounds < EXIT_ROUNDS && pthread_setspecific(exit_key, value) == 0)
		return;
	this_thread.exit_rounds = EXIT_ROUNDS;

	/* In a forked child it may still be the parent's. */
	if (this_thread.shares_slot || this_thread.generation != inject_generation())
		return;

	struct heap_slot *slot = this_thread.slot;

	share_slot();
	__atomic_store_n(&slot->state, SLOT_EXITED, __ATOMIC_RELEASE);
}

static void create_exit_key(void)
{
	has_exit_key = pthread_key_create(&exit_key, give_slot_up) == 0;
}

static void take_slot(struct heap_area *area)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	for (uint32_t index = 1; index < HEAP_SLOTS; index++) {
		struct heap_slot *slot = &area->slots[index];
		uint32_t state = __atomic_load_n(&slot->state, __ATOMIC_RELAXED);

		if (state != SLOT_VACANT ||
		    !__atomic_compare_exchange_n(&slot->state, &state, SLOT_TAKEN, false,
						 __ATOMIC_ACQUIRE, __ATOMIC_RELAXED))
			continue;

		uint32_t used = __atomic_load_n(&area->slots_used, __ATOMIC_RELAXED);

		while (used <= index &&
		       !__atomic_compare_exchange_n(&area->slots_used, &used, index + 1, false,
						    __ATOMIC_RELEASE, __ATOMIC_RELAXED))
			;
		__atomic_store_n(&slot->tid, inject_tid(), __ATOMIC_RELEASE);
		this_thread.slot = slot;
		this_thread.shares_slot = false;
		pthread_once(&once, create_exit_key);
		if (has_exit_key)
			pthread_setspecific(exit_key, &this_thread);
		return;
	}
}

static void publish_reach(void)
{
	struct heap_area *area = inject_heap_area();

	if (area && reach != REACH_UNKNOWN)
		__atomic_store_n(&area->reach, reach, __ATOMIC_RELAXED);
	if (reach == REACH_BYPASSED)
		inject_note(TOPIC_HEAP,
			    "its malloc does not pass through libstepscope.so: the program has an "
			    "allocator of its own, or the library is not first in LD_PRELOAD");
}

static bool follow_settings(void)
{
	struct heap_area *area;

	if (reach == REACH_BYPASSED || !inject_wants(TOPIC_HEAP) || !(area = inject_heap_area()))
		return false;

	uint32_t generation = inject_generation();
	uint32_t revision = __atomic_load_n(&area->settings.revision, __ATOMIC_ACQUIRE);
	uint16_t epoch =
		__atomic_load_n(&area->settings.session, __ATOMIC_RELAXED) + generation * 40503;
	bool is_new = !this_thread.slot || this_thread.generation != generation;
	int64_t now_ns = inject_now_ns();

	if (is_new) {
		this_thread.area = area;
		share_slot();
		publish_reach();
	}
	if (this_thread.shares_slot && this_thread.exit_rounds < EXIT_ROUNDS)
		take_slot(area);
	if (is_new || this_thread.epoch != epoch) {
		this_thread.last_block = NULL;
		sampler_start(&this_thread.sampler, &area->settings,
			      now_ns ^ (uint64_t)inject_tid() << 40, now_ns);
	} else {
		sampler_fit(&this_thread.sampler, &area->settings, now_ns);
	}
	this_thread.generation = generation;
	this_thread.revision = revision;
	this_thread.epoch = epoch;
	return true;
}

bool thread_prepare(void)
{
	int saved = errno;
	bool is_counted = follow_settings();

	errno = saved;
	if (!is_counted)
		thread_leave();
	return is_counted;
}

void thread_sample(const void *block, size_t bytes, uint64_t flags, const void *caller)
{
	struct sampler *sampler = &this_thread.sampler;
	uint64_t weight = sampler_weigh(sampler, bytes);

	if (!followed_add(block, this_thread.epoch, bytes >= sampler->always_bytes)) {
		flags |= SAMPLE_UNFOLLOWED;
		thread_add(&this_thread.slot->unfollowed, 1);
	}
	thread_add(&this_thread.slot->samples, 1);

	int64_t start_ns = inject_now_ns();

	stepscope_heap_sampled((uintptr_t)block, bytes, weight, flags, (uintptr_t)caller);
	sampler_charge(sampler, inject_now_ns() - start_ns);
	if (sampler_may_need_fit(sampler))
		thread_check_periods();
}

void thread_check_periods(void)
{
	int64_t now_ns = inject_now_ns();

	if (sampler_needs_fit(&this_thread.sampler, now_ns)) {
		sampler_fit(&this_thread.sampler, &this_thread.area->settings, now_ns);
		/* If the tracer has died, this makes the next call an idle one. */
		inject_still_wants(TOPIC_HEAP);
	}
}

void thread_fail(size_t bytes, uint64_t flags, const void *caller)
{
	this_thread.has_failed = true;
	thread_add(&this_thread.slot->errors, 1);
	thread_add(&this_thread.slot->samples, 1);
	stepscope_heap_sampled(0, bytes, HEAP_WEIGHT_ONE, flags, (uintptr_t)caller);
}

bool thread_release(const void *block, enum heap_release release)
{
	if (!followed_remove(block, this_thread.epoch))
		return false;
	stepscope_heap_released((uintptr_t)block, release);
	return true;
}

void thread_undo_release(const void *block)
{
	if (followed_add(block, this_thread.epoch, true))
		stepscope_heap_released((uintptr_t)block, RELEASE_UNDONE);
}

__attribute__((constructor)) static void check_reach(void)
{
	/* What this allocates is not the job's. */
	this_thread.is_inside = true;
	reach = next_is_reached() ? REACH_ALL : REACH_BYPASSED;
	/* No call would say so in a child. */
	if (reach == REACH_BYPASSED)
		pthread_atfork(NULL, NULL, publish_reach);
	publish_reach();
	this_thread.is_inside = false;
}
