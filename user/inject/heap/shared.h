/*
 * What the library's heap and the tracer share: exact counters in the heap's area, and two empty
 * functions by which sampled blocks reach the tracer's probes. Both work only while TOPIC_HEAP is
 * wanted. A new process, by fork too, starts with a zeroed area and follows no block.
 */
#pragma once

#include <stdint.h>

/* Class 0 is of empty requests, and class N of those from 2^(N-1) to 2^N - 1 bytes. */
#define HEAP_CLASSES 60
#define HEAP_SLOTS 2000

/*
 * A thread takes a vacant slot at its first counted call, and marks it as it exits. The tracer then
 * reads it a last time, zeroes it, and last of all stores SLOT_VACANT. Slot 0 is never taken and
 * has no tid: threads that found no slot, or have given theirs up, add to it atomically.
 */
enum heap_slot_state {
	SLOT_VACANT,
	SLOT_TAKEN, /* `tid` is 0 for a moment, and nothing is counted until it is set */
	SLOT_EXITED,
};

/* Cumulative, also across tracers. A thread's allocations and bytes are the sums of its classes. */
struct heap_slot {
	uint32_t state;
	int32_t tid; /* in the job's PID namespace */
	uint64_t reserved;
	uint64_t errors;     /* calls that gave no block */
	uint64_t samples;    /* calls of stepscope_heap_sampled() */
	uint64_t unfollowed; /* those of them with SAMPLE_UNFOLLOWED */
	uint64_t unused[3];
	struct heap_class {
		uint64_t allocations, bytes;
	} classes[HEAP_CLASSES];
};

/*
 * Written by the tracer; 0 stands for the default. A call for S bytes is sampled with probability
 *
 *	1 - exp(-(S / period_bytes + 1 / period_calls))
 *
 * whatever came before it, and with probability 1 from `always_bytes` on or if period_calls is 1.
 * Each thread lengthens its periods from these until it takes about `samples_per_second`, or
 * fewer where those would take more than a tenth of its time.
 */
struct heap_settings {
	/* After any change, threads read the settings again and fit their periods to their recent
	 * rate. So add 1 at each interval, for threads that have slowed down. */
	uint32_t revision;
	uint32_t session; /* a new value makes the library forget the blocks that it follows */
	uint64_t period_bytes, period_calls;
	uint64_t always_bytes;
	uint64_t samples_per_second; /* per thread; HEAP_FIXED_PERIODS for no limit */
	uint64_t unused[3];
};

#define HEAP_DEFAULT_PERIOD_BYTES 1
#define HEAP_DEFAULT_PERIOD_CALLS 1
#define HEAP_DEFAULT_ALWAYS_BYTES (128 << 10)
#define HEAP_DEFAULT_SAMPLES_PER_SECOND 8000
#define HEAP_FIXED_PERIODS UINT64_MAX

/* Whether the job's calls come through the library. A bypass is also told by a note. */
enum heap_reach {
	REACH_UNKNOWN, /* as yet */
	REACH_ALL,
	REACH_BYPASSED, /* another malloc comes first, or the library was not preloaded */
};

struct heap_area {
	struct heap_settings settings;
	uint32_t reach;
	uint32_t slots_used; /* no slot from this one on was ever taken; slot 0 always counts */
	uint64_t unused[7];
	struct heap_slot slots[HEAP_SLOTS];
};

_Static_assert(sizeof(struct heap_slot) == 1024, "whole cache lines");
_Static_assert(sizeof(struct heap_area) == 128 + HEAP_SLOTS * 1024, "may be built apart");

/* A sample stands for weight / HEAP_WEIGHT_ONE calls: the inverse of its probability. */
#define HEAP_WEIGHT_ONE 65536

enum heap_sample_flags {
	SAMPLE_UNFOLLOWED = 1, /* the library's table had no room, so no release will be told */
	SAMPLE_RESIZED = 2,    /* by a realloc of a block, sampled or not */
};

enum heap_release {
	RELEASE_FREED,
	RELEASE_TEMPORARY, /* freed by its thread, before that allocated again */
	RELEASE_RESIZED,   /* about to be given to realloc */
	RELEASE_UNDONE,	   /* that realloc failed: the block is live and followed as before */
};

/*
 * Called after a block is obtained, and before it is given up: so the events of one address come in
 * their true order. A call that failed is always told, with the address 0. The stack's innermost
 * frames are the library's, and `caller` is where the interposed function returns to. Each function
 * starts with a one-byte nop, which kernels emulate.
 */
void stepscope_heap_sampled(uint64_t address, uint64_t bytes, uint64_t weight, uint64_t flags,
			    uint64_t caller);
void stepscope_heap_released(uint64_t address, uint64_t release);
