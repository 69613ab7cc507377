/* One side of a comparison: the totals of its recordings, and its measures over time. */
#pragma once

#include "analysis/diff/step_times.h"
#include "analysis/totals.h"

#define RUN_BOUNDARIES 8

/* What is counted per step, or else per second. */
enum run_count {
	RUN_ALLOCATIONS,
	RUN_ALLOCATED_BYTES,
	RUN_FAULTS,
	RUN_FIRST_TOUCH,
	RUN_COUNTS
};

/* The complete steps of one boundary function, in all processes. */
struct run_steps {
	char *boundary;
	struct ratio_series duration, device_busy, device_idle, counts[RUN_COUNTS];
	struct step_times times;
};

/* The file that is being read. */
struct run_file {
	uint64_t number;
	int64_t start_ns, last_ns, interval_ns;
	bool counts[RUN_COUNTS]; /* whether the source of each ran */
};

struct run {
	const char *name; /* borrowed; as the user gave it */
	struct totals *totals;
	struct run_steps steps[RUN_BOUNDARIES];
	size_t boundary_count;
	struct ratio_series rates[RUN_COUNTS]; /* per second of a recording */
	struct ratio_series remote_share, gpu_utilization;
	double port_readings, port_reading_ns; /* their number, and their mean length */
	struct run_file file;
};

struct run *run_new(const char *name, const struct thresholds *thresholds);
void run_free(struct run *run);
void run_add(struct run *run, const struct row *row);

/* After the last row. */
void run_finish(struct run *run);

/* The distinct ranks among its processes. */
size_t run_ranks(const struct run *run);
