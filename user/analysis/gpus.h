/* Totals of GPUs, and of the processes on them. */
#pragma once

#include "analysis/tally.h"

#define GPU_MEANS 8

/*
 * Its row has its host as `target`, the sums of counters, the means of shares and of power, and the
 * peaks of other gauges. `interval_ns` is the time in which it answered.
 */
struct gpu_total {
	struct entry entry;
	double weights[GPU_MEANS];
	uint64_t silent_ns, throttled_ns; /* `state` and `throttle_reasons` are the latest such */
};

struct gpu_totals {
	struct tally devices;	/* target, device: struct gpu_total */
	struct tally processes; /* target, device, pid: struct gpu_total */
};

void gpu_totals_init(struct gpu_totals *totals);
void gpu_totals_clear(struct gpu_totals *totals);
void gpu_totals_add(struct gpu_totals *totals, const struct row *row);
