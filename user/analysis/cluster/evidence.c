/* What ranks and members offer to be aligned by, and how far a shift that is found is trusted. */
#include "analysis/cluster/evidence.h"

#include <string.h>
#include <sys/param.h>

#define WAITS_SAMPLED 64

bool calls_synchronise(const char *runtime, const char *op, int64_t bytes)
{
	return cluster_is_blocking(runtime, op) && cluster_is_all_to_all(op) &&
	       (bytes != 0 || !strcmp(op, "barrier"));
}

/* Of a row's calls, the first is the one that waits, so the longest time is taken for its. */
struct track track_of_exits(const struct member *member, bool by_step)
{
	const struct series *calls = by_step ? &member->batches : member_calls(member);
	const struct shape *shapes = member->rank->cluster->shapes;
	struct track track = { 0 };
	int64_t last_step = UNKNOWN;

	if (!cluster_is_blocking(member->runtime, "barrier"))
		return track;
	for (size_t i = 0; i < calls->count; i++) {
		const int64_t *values = series_at(calls, i);
		int64_t entry_ns = own_time(member->rank, values[BATCH_START]);
		bool has_returned = values[BATCH_FLAGS] & BATCH_IS_TIMED ||
				    (values[BATCH_RETURNS] > 1 && values[BATCH_LONGEST] != UNKNOWN);

		if ((by_step && values[BATCH_STEP] == last_step) ||
		    !calls_synchronise(member->runtime, shapes[values[BATCH_SHAPE]].op,
				       values[BATCH_BYTES]))
			continue;
		last_step = values[BATCH_STEP];
		if (has_returned)
			track_add(&track,
				  (struct point){ values[by_step ? BATCH_STEP : BATCH_SEQUENCE],
						  entry_ns + values[BATCH_LONGEST], entry_ns });
	}
	return track;
}

struct track track_of_entries(const struct member *member)
{
	const struct series *calls = member_calls(member);
	struct track track = { 0 };

	for (size_t i = 0; i < calls->count; i++) {
		const int64_t *values = series_at(calls, i);
		int64_t entry_ns = own_time(member->rank, values[BATCH_START]);

		track_add(&track, (struct point){ values[BATCH_SEQUENCE], entry_ns, entry_ns });
	}
	return track;
}

static int64_t device_wait_of(const int64_t *step)
{
	return MAX(step[STEP_AT_COUNTERS + step_counter_slot(COL_DEVICE_WAIT_NS)], 0);
}

struct track track_of_steps(const struct rank *rank, bool after_wait)
{
	struct track track = { 0 };

	for (size_t i = 0; i < rank->steps.count; i++) {
		const int64_t *step = series_at(&rank->steps, i);
		int64_t start_ns = own_time(rank, step[STEP_AT_START]);
		int64_t wait_ns = after_wait && step[STEP_AT_STEPS] == 1 ? device_wait_of(step) : 0;

		track_add(&track,
			  (struct point){ step[STEP_AT_NUMBER], start_ns + wait_ns, start_ns });
	}
	return track;
}

/*
 * There a late rank's step begins just before the others' next one, and would be taken for it. It
 * shows in that the step's wait does not fit between its collectives and its end.
 */
static bool rank_waits_first(const struct rank *rank)
{
	size_t fitting = 0, too_long = 0, index;

	for (size_t i = 0; i < rank->is.member_count; i++) {
		const struct series *batches = &rank_member(rank, i)->batches;

		for (size_t j = 0; j < MIN(batches->count, WAITS_SAMPLED); j++) {
			const int64_t *batch = series_at(batches, j);

			if (!series_find(&rank->steps, batch[BATCH_STEP], &index))
				continue;

			const int64_t *step = series_at(&rank->steps, index);
			int64_t left_ns =
				step[STEP_AT_START] + step[STEP_AT_DURATION] - batch[BATCH_START];

			if (step[STEP_AT_NUMBER] != batch[BATCH_STEP])
				continue;
			too_long += device_wait_of(step) > left_ns;
			fitting += device_wait_of(step) <= left_ns;
		}
	}
	return 2 * too_long > fitting;
}

bool job_waits_first(const struct cluster_job *job)
{
	size_t count = 0;

	for (size_t i = 0; i < job->rank_count && job->rank_count > 1; i++)
		count += rank_waits_first(job_rank(job, i));
	return 2 * count >= job->rank_count;
}

/* Had it been at work while its code was not yet probed, it would have been seen soon after. */
bool rank_was_seen_starting(const struct rank *rank, const struct track *track)
{
	if (!rank->is_new || !track->count)
		return false;
	if (rank->blind_until_ns == UNKNOWN)
		return true;

	const struct point *first = track->points, *last = first + track->count - 1;
	int64_t pace_ns = (last->entry_ns - first->entry_ns) / MAX(last->number - first->number, 1);

	return (first->entry_ns - own_time(rank, rank->blind_until_ns)) / (first->number + 2) >
	       pace_ns;
}

struct link link_by_exits(const struct rank *anchor_rank, const struct track *anchor,
			  const struct rank *rank, const struct track *track)
{
	struct link link = { UNKNOWN, ALIGN_COLLECTIVES };

	if (anchor_rank->is.host == rank->is.host)
		link.shift = track_shift_by_order(anchor, track);
	if (link.shift == UNKNOWN)
		link.shift = track_shift_by_pattern(anchor, track);
	return link;
}

struct link link_by_time(const struct rank *anchor_rank, const struct track *anchor,
			 const struct rank *rank, const struct track *track, bool are_exits)
{
	int64_t shift = are_exits ? track_shift_by_order(anchor, track) : UNKNOWN;
	bool is_dense = true;

	if (rank->is.job->is_ambiguous && anchor_rank->recording != rank->recording)
		return (struct link){ UNKNOWN, ALIGN_NONE };
	if (shift == UNKNOWN)
		shift = track_shift_by_time(anchor, track, &is_dense);
	return (struct link){ shift, is_dense ? ALIGN_WALL_CLOCK : ALIGN_ESTIMATE };
}

void anchors_consider(struct anchors *anchors, size_t index, const struct rank *rank, size_t rows)
{
	int64_t merit[ANCHORS] = { (int64_t)rows, -own_time(rank, rank->first_ns),
				   own_time(rank, rank->last_ns) };

	if (!rows)
		return;
	for (size_t i = 0; i < ANCHORS; i++) {
		if (anchors->has_any && merit[i] <= anchors->merit[i])
			continue;
		anchors->index[i] = index;
		anchors->merit[i] = merit[i];
	}
	anchors->has_any = true;
}

bool anchors_is_new(const struct anchors *anchors, size_t which)
{
	for (size_t i = 0; i < which; i++)
		if (anchors->index[i] == anchors->index[which])
			return false;
	return anchors->has_any;
}
