/* The durations of some calls, as total_ns, max_ns and histogram. */
#pragma once

#include "model/row.h"

struct timing {
	uint64_t total_ns, max_ns;
	struct histogram histogram;
};

static inline void timing_add(struct timing *timing, uint64_t duration_ns)
{
	timing->total_ns += duration_ns;
	if (duration_ns > timing->max_ns)
		timing->max_ns = duration_ns;
	histogram_add(&timing->histogram, duration_ns, 1);
}

static inline void timing_merge(struct timing *into, const struct timing *from)
{
	into->total_ns += from->total_ns;
	if (from->max_ns > into->max_ns)
		into->max_ns = from->max_ns;
	histogram_merge(&into->histogram, &from->histogram);
}

static inline void row_set_timing(struct row *row, const struct timing *timing)
{
	row_set_integer(row, COL_TOTAL_NS, (int64_t)timing->total_ns);
	row_set_integer(row, COL_MAX_NS, (int64_t)timing->max_ns);
	row_set_histogram(row, COL_HISTOGRAM, &timing->histogram);
}
