/*
 * What the parts of libstepscope.so share. None of it blocks, allocates or changes errno, and all
 * of it may be called from any thread at any time: before constructors, and after fork.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "inject/records.h"

#define INJECT_EXPORT __attribute__((visibility("default")))

/* The channel's word of wanted topics. The kernel zeroes this in a child, however it was forked. */
extern __attribute__((visibility("hidden"))) union inject_page {
	struct {
		const uint32_t *wanted;
		uint32_t generation;
		bool is_starting;
	};
	char bytes[1 << 16]; /* the largest size of a page */
} inject_page;

/* Makes the process's channel, and returns the wanted topics. */
uint32_t inject_start(void);

/* Whether a tracer listens to the topic: two loads. */
static inline bool inject_wants(enum inject_topic topic)
{
	const uint32_t *wanted = __atomic_load_n(&inject_page.wanted, __ATOMIC_ACQUIRE);

	if (__builtin_expect(!wanted, 0))
		return inject_start() >> topic & 1;
	return __atomic_load_n(wanted, __ATOMIC_ACQUIRE) >> topic & 1;
}

/*
 * Differs from the parent's after any fork, with handlers or without: what was cached under another
 * value is the parent's. One load. It is 0 until inject_wants() or any function below is called.
 */
static inline uint32_t inject_generation(void)
{
	return __atomic_load_n(&inject_page.generation, __ATOMIC_RELAXED);
}

/* For slower paths: also notices a tracer that has died, after which nothing is wanted. */
bool inject_still_wants(enum inject_topic topic);

/*
 * Copies the record, and then `text` if not NULL, cut to DEVICE_NAME_LIMIT with its zero byte.
 * False where the topic is not wanted, or where it was dropped, which is counted (but for a settled
 * time).
 */
bool inject_put(enum inject_topic topic, enum inject_record_type type, const void *record,
		size_t size, const char *text);

/* Counts what was lost before it could be put. */
void inject_count_drops(enum inject_topic topic, uint64_t count);

/* Says why something does not work, once, also to tracers that attach later. */
void inject_note(enum inject_topic topic, const char *text);

/* Shared memory that is the heap's to lay out; or NULL. A child's is zeroed, at the same address.
 */
void *inject_heap_area(void);

int64_t inject_now_ns(void);
int32_t inject_tid(void);
