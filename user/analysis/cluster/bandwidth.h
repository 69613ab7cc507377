/* Algorithm and bus bandwidth of collectives, by the definitions of nccl-tests. */
#pragma once

#include "analysis/totals.h"

/* Where a duration comes from. Lines of different timings are never mixed. */
enum bandwidth_timing {
	BANDWIDTH_LAST_ARRIVAL, /* a blocking call, from the entry of the last rank */
	/*
	 * Several in one row, or calls that only the wall clock matched, by the rank with the least
	 * time. The bandwidth is a lower bound.
	 */
	BANDWIDTH_LEAST_SUM,
};

/* Why some calls have no bandwidth. */
enum bandwidth_gap {
	BANDWIDTH_ENQUEUED,
	BANDWIDTH_UNMATCHED,
	BANDWIDTH_UNSEPARATED,
	BANDWIDTH_UNDEFINED,
	BANDWIDTH_NO_ROOM,
	BANDWIDTH_GAPS
};

/* The calls of one group in one step; in a long recording, of several that are close in time. */
struct bandwidth_moment {
	int64_t start_ns; /* since the Unix epoch */
	double bytes, duration_ns;
};

/* One operation, size class and group size. A call counts once, not once a rank. */
struct bandwidth_line {
	const char *op;
	uint64_t size_class_bytes; /* as in collective rows */
	uint32_t ranks;
	enum bandwidth_timing timing;
	uint64_t calls;
	double bytes;	    /* summed; nccl-tests' size, so times the ranks for an allgather */
	double duration_ns; /* summed */
	double bus_factor;
	double algorithm_bytes_per_s, bus_bytes_per_s; /* bytes over duration_ns */
	struct bandwidth_moment *moments; /* in no order; they sum to `bytes` and `duration_ns` */
	double *samples;     /* their algorithm bandwidths in bytes/s, in ascending order */
	size_t sample_count; /* of both; at least 1 */
	uint64_t matches, matches_per_moment; /* private */
};

struct bandwidths {
	struct bandwidth_line *lines; /* by operation, ranks and size */
	size_t count;
	uint64_t left_out[BANDWIDTH_GAPS]; /* calls, of each rank */
};

struct bandwidths bandwidths_of(const struct totals *totals);
void bandwidths_clear(struct bandwidths *bandwidths);

/* The line with the operation, size class, ranks and timing of `like`, or NULL. */
const struct bandwidth_line *bandwidths_find(const struct bandwidths *bandwidths,
					     const struct bandwidth_line *like);

/* The sample that this share of them is below. */
double bandwidth_quantile(const struct bandwidth_line *line, double share);

const char *bandwidth_gap_name(enum bandwidth_gap gap);
const char *bandwidth_gap_reason(enum bandwidth_gap gap);	  /* to follow "12 calls " */
const char *bandwidth_gap_reason_for_one(enum bandwidth_gap gap); /* to follow "1 call " */
