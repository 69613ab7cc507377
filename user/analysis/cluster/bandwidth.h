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
	BANDWIDTH_DEVICE, /* one call's kernel, on the rank where it was shortest */
	/* The same for several in one row, or where some rank's is unknown: a lower bound. */
	BANDWIDTH_DEVICE_LEAST,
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

static inline bool bandwidth_is_bound(const struct bandwidth_line *line)
{
	return line->timing == BANDWIDTH_LEAST_SUM || line->timing == BANDWIDTH_DEVICE_LEAST;
}

static inline bool bandwidth_is_on_device(const struct bandwidth_line *line)
{
	return line->timing >= BANDWIDTH_DEVICE;
}

/* To follow a line's operation, so that the two kinds of time are told apart. */
static inline const char *bandwidth_mark(const struct bandwidth_line *line)
{
	return bandwidth_is_on_device(line) ? " (device)" : "";
}

/* Sentences to free() on what the lines' times are. Each starts with a space. */
char *bandwidths_explain(const struct bandwidth_line *lines, size_t count);

const char *bandwidth_timing_name(enum bandwidth_timing timing);

/* The sample that this share of them is below. */
double bandwidth_quantile(const struct bandwidth_line *line, double share);

const char *bandwidth_gap_name(enum bandwidth_gap gap);
const char *bandwidth_gap_reason(enum bandwidth_gap gap);	  /* to follow "12 calls " */
const char *bandwidth_gap_reason_for_one(enum bandwidth_gap gap); /* to follow "1 call " */
