/* Finds the shift between two ranks' numbers for the same moments. */
#pragma once

#include "analysis/cluster/cluster.h"

/* A step or a call. Times are since the epoch, by its own host's clock. */
struct point {
	int64_t number;
	int64_t time_ns;  /* nearly the same moment in every rank; a call had ended by then */
	int64_t entry_ns; /* of a call */
};

/* In ascending order of number. All zeros is empty. */
struct track {
	struct point *points;
	size_t count, capacity;
};

void track_clear(struct track *track);
void track_add(struct track *track, struct point point); /* unless it is out of order */

/* Each of these gives the anchor's number less the track's, or CLUSTER_UNKNOWN. */

/* By the jitter that both have in common, whatever their clocks say. */
int64_t track_shift_by_pattern(const struct track *anchor, const struct track *track);

/* For blocking all-to-all calls on one clock: the only shift that leaves none before it began. */
int64_t track_shift_by_order(const struct track *anchor, const struct track *track);

/* The nearest in time. `is_dense` is false where it was interpolated between distant numbers. */
int64_t track_shift_by_time(const struct track *anchor, const struct track *track, bool *is_dense);
