/* Counters summed over all threads of one process, present and future, but not its children. */
#pragma once

#include <stddef.h>

#include "source/counters/perf_counter.h"

struct meter;

struct reading {
	uint64_t values[COUNTER_COUNT];
	unsigned int known; /* the counters that have missed nothing since the meter was opened */
};

/*
 * `counters` includes the task clock. The meter takes its descriptors from `*spare_descriptors`,
 * and gives them back. Returns NULL with errno set on failure, to EMFILE where those are too few.
 */
struct meter *meter_open(pid_t pid, unsigned int counters, size_t *spare_descriptors);
void meter_close(struct meter *meter);

/*
 * False while a thread lives that began as the meter was being opened: nothing tells whether it
 * has inherited the counters.
 */
bool meter_is_whole(struct meter *meter);

/* Gives up all of the PMU once a counter has had to share it, so that the other user has it all. */
void meter_read(struct meter *meter, struct reading *reading);
