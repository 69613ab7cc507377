/* Compares the arrivals of ranks at a collective. Reals keep a recording's values from overflowing.
 */
#pragma once

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/cluster/cluster.h"

/* Whether no rank can finish before the last has begun. A reduce_scatter with bytes has equal
 * parts. */
static inline bool match_joins_all(const struct cluster_match *match)
{
	if (strstr(match->op, "reduce_scatter"))
		return match->bytes > 0;
	return cluster_is_all_to_all(match->op) && (match->bytes || strstr(match->op, "barrier"));
}

static inline bool arrival_is_timed(const struct cluster_arrival *arrival)
{
	return arrival->is_timed && arrival->host_total_ns >= 0;
}

static inline double time_after_ns(int64_t time_ns, int64_t origin_ns)
{
	return (double)((__int128)time_ns - origin_ns);
}

static inline double arrival_after_ns(const struct cluster_arrival *arrival,
				      const struct cluster_arrival *other)
{
	return time_after_ns(arrival->entry_ns, other->entry_ns);
}

/* Against the job's reference; infinite where there is no bound. */
static inline double clock_error_ns(const struct cluster_clock *clock)
{
	if (clock->method == CLOCK_REFERENCE)
		return 0;
	return clock->method == CLOCK_COLLECTIVES && clock->error_ns >= 0 ? (double)clock->error_ns
									  : INFINITY;
}

/* By how much arrival_after_ns() may be wrong. */
static inline double arrival_error_ns(const struct cluster_arrival *arrival,
				      const struct cluster_arrival *other)
{
	const struct cluster_clock *a = arrival->member->rank->clock;
	const struct cluster_clock *b = other->member->rank->clock;

	return a == b ? 0 : clock_error_ns(a) + clock_error_ns(b);
}

static inline int reals_compare(const void *left, const void *right)
{
	double a = *(const double *)left, b = *(const double *)right;

	return (a > b) - (a < b);
}

static inline void reals_sort(double *values, size_t count)
{
	qsort(values, count, sizeof(*values), reals_compare);
}

/* The lower one, of at least one value. It sorts them. */
static inline double reals_median(double *values, size_t count)
{
	reals_sort(values, count);
	return values[(count - 1) / 2];
}
