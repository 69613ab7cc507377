/*
 * What the parts of libstepscope.so share. None of it blocks, allocates or changes errno, and all
 * of it may be called from any thread at any time: before constructors, and after fork.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "inject/records.h"

#define INJECT_EXPORT __attribute__((visibility("default")))

/* Whether a tracer listens to the topic: two loads. */
bool inject_wants(enum inject_topic topic);

/* For slower paths: also notices a tracer that has died, after which nothing is wanted. */
bool inject_still_wants(enum inject_topic topic);

/* Copies the record, and then `text` if not NULL. False where it was dropped, which is counted. */
bool inject_put(enum inject_topic topic, enum inject_record_type type, const void *record,
		size_t size, const char *text);

/* Counts what was lost before it could be put. */
void inject_count_drops(enum inject_topic topic, uint64_t count);

/* Says why something does not work, once, also to tracers that attach later. */
void inject_note(enum inject_topic topic, const char *text);

/* Shared memory that is the heap's to lay out, zeroed in each new process; or NULL. */
#define INJECT_HEAP_AREA_SIZE (2 << 20)
void *inject_heap_area(void);

int64_t inject_now_ns(void);
int32_t inject_tid(void);
