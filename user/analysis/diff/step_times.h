/* The durations of steps with their times, in bounded memory, for percentiles and their noise. */
#pragma once

#include "analysis/diff/ratio_series.h"

struct step_time {
	int64_t start_ns;
	double duration_ns, steps;
};

/* All zeros is empty. */
struct step_times {
	struct step_time *items;
	size_t count, capacity;
	uint64_t offered;	  /* beyond a limit, `items` is a random sample of these */
	double steps, bucketed;	  /* all, and those known only by a histogram's bucket */
	unsigned short random[3]; /* a fixed seed: the same input gives the same answer */
};

void step_times_clear(struct step_times *times);
void step_times_add(struct step_times *times, struct step_time time, bool is_bucket);

/* After the last one, before any percentile. */
void step_times_sort(struct step_times *times);

/* `samples` is the number of steps that followed one another. */
struct estimate step_times_quantile(const struct step_times *times, double quantile,
				    uint64_t samples);
