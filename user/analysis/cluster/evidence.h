/* What ranks and members offer to be aligned by, and how far a shift that is found is trusted. */
#pragma once

#include "analysis/cluster/model.h"
#include "analysis/cluster/tracks.h"

#define ANCHORS 3

/* The anchor's number less the other's, or UNKNOWN. */
struct link {
	int64_t shift;
	enum alignment alignment;
};

/* Whether every rank must have entered the first of these calls before this one left it. */
bool calls_synchronise(const char *runtime, const char *op, int64_t bytes);

/* The ends of its blocking all-to-all calls: the first of each step by step, or all by sequence. */
struct track track_of_exits(const struct member *member, bool by_step);
struct track track_of_entries(const struct member *member);

/* The starts of its steps; or, with `after_wait`, the ends of the waits that they begin with. */
struct track track_of_steps(const struct rank *rank, bool after_wait);

/* Whether steps begin between the enqueueing of collectives and the wait for them. */
bool job_waits_first(const struct cluster_job *job);

/* Whether nothing on the track can have been missed at its beginning. */
bool rank_was_seen_starting(const struct rank *rank, const struct track *track);

struct link link_by_exits(const struct rank *anchor_rank, const struct track *anchor,
			  const struct rank *rank, const struct track *track);
struct link link_by_time(const struct rank *anchor_rank, const struct track *anchor,
			 const struct rank *rank, const struct track *track, bool are_exits);

/*
 * Who the others are compared with: the one with the most rows, then, for those that it did not
 * overlap, the first to begin and the last to end.
 */
struct anchors {
	size_t index[ANCHORS];
	int64_t merit[ANCHORS];
	bool has_any;
};

void anchors_consider(struct anchors *anchors, size_t index, const struct rank *rank, size_t rows);
bool anchors_is_new(const struct anchors *anchors, size_t which);
