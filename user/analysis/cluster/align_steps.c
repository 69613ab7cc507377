/* Gives a job's steps common numbers. Ranks are tied into sets by ever weaker evidence. */
#include <stdlib.h>
#include <sys/param.h>

#include "analysis/cluster/evidence.h"
#include "analysis/cluster/numbers.h"
#include "model/alloc.h"

/* Those of one set have their shifts in common, and are linked from its head. */
struct tie {
	struct rank *rank;
	struct tie *head, *next;
	size_t size;
	int64_t shift;
	enum alignment alignment;
};

struct aligner {
	struct cluster_job *job;
	struct tie *ties;
	size_t sets; /* of ranks that have steps */
	bool after_wait;
};

/* One rank, or its part in one group. */
struct side {
	struct tie *tie;
	const struct member *member;
	struct track track;
};

struct method {
	bool is_by_group;
	struct track (*track)(const struct aligner *aligner, const struct side *side);
	struct link (*link)(const struct side *anchor, const struct side *side);
};

static void unite(struct aligner *aligner, struct tie *anchor, struct tie *tie, struct link link)
{
	int64_t change = anchor->shift + link.shift - tie->shift;
	struct tie *kept = anchor->head, *moved = tie->head, *last = NULL;

	if (kept->size < moved->size) {
		kept = tie->head;
		moved = anchor->head;
		change = -change;
	}
	if (kept->size == 1)
		kept->alignment = link.alignment;
	kept->size += moved->size;
	for (struct tie *each = moved; each; each = each->next) {
		each->head = kept;
		each->shift += change;
		each->alignment = MAX(each->alignment, link.alignment);
		last = each;
	}
	if (last)
		last->next = kept->next;
	kept->next = moved;
	aligner->sets--;
}

/* Here a point is a runtime's sequence number, with the step in place of a time. */
static struct track sequences_of(const struct aligner *aligner, const struct side *side)
{
	const struct series *batches = &side->member->batches;
	struct track track = { 0 };

	(void)aligner;
	for (size_t i = 0; i < batches->count && side->member->is.has_runtime_sequence; i++) {
		const int64_t *values = series_at(batches, i);

		if (values[BATCH_STEP] != UNKNOWN)
			track_add(&track,
				  (struct point){ values[BATCH_SEQUENCE], values[BATCH_STEP], 0 });
	}
	return track;
}

static struct link by_sequences(const struct side *anchor, const struct side *side)
{
	const struct point *a = anchor->track.points, *end = a + anchor->track.count;
	struct link link = { UNKNOWN, ALIGN_SEQUENCE };
	struct numbers votes = { 0 };
	size_t times;

	for (size_t i = 0; i < side->track.count; i++) {
		const struct point *b = &side->track.points[i];

		while (a < end && a->number < b->number)
			a++;
		if (a < end && a->number == b->number)
			numbers_add(&votes, a->time_ns - b->time_ns);
	}

	int64_t shift = numbers_mode(&votes, &times);

	if (2 * times > votes.count)
		link.shift = shift;
	numbers_clear(&votes);
	return link;
}

static struct track exits_of(const struct aligner *aligner, const struct side *side)
{
	(void)aligner;
	return track_of_exits(side->member, true);
}

static struct track steps_of(const struct aligner *aligner, const struct side *side)
{
	return track_of_steps(side->tie->rank, aligner->after_wait);
}

static struct link by_exits(const struct side *anchor, const struct side *side)
{
	return link_by_exits(anchor->tie->rank, &anchor->track, side->tie->rank, &side->track);
}

static bool step_alike(const struct side *anchor, const struct side *side)
{
	return anchor->tie->rank->is.boundary == side->tie->rank->is.boundary;
}

static struct link by_start(const struct side *anchor, const struct side *side)
{
	bool both = step_alike(anchor, side) &&
		    rank_was_seen_starting(anchor->tie->rank, &anchor->track) &&
		    rank_was_seen_starting(side->tie->rank, &side->track);

	return (struct link){ both ? 0 : UNKNOWN, ALIGN_START };
}

static struct link by_step_times(const struct side *anchor, const struct side *side)
{
	return (struct link){ track_shift_by_pattern(&anchor->track, &side->track),
			      ALIGN_STEP_TIMES };
}

static struct link by_exit_times(const struct side *anchor, const struct side *side)
{
	struct link link = link_by_time(anchor->tie->rank, &anchor->track, side->tie->rank,
					&side->track, true);

	return link.alignment == ALIGN_WALL_CLOCK ? link : (struct link){ UNKNOWN, ALIGN_NONE };
}

static struct link by_wall_clock(const struct side *anchor, const struct side *side)
{
	return link_by_time(anchor->tie->rank, &anchor->track, side->tie->rank, &side->track,
			    false);
}

static const struct method methods[] = {
	{ true, sequences_of, by_sequences }, { true, exits_of, by_exits },
	{ false, steps_of, by_start },	      { false, steps_of, by_step_times },
	{ true, exits_of, by_exit_times },    { false, steps_of, by_wall_clock },
};

static struct side side_of(const struct aligner *aligner, const struct cluster_group *group,
			   size_t index)
{
	if (!group)
		return (struct side){ .tie = &aligner->ties[index] };

	const struct member *member = member_in(group, index);
	size_t place = member->rank->is.index - aligner->job->ranks[0]->index;

	return (struct side){ .tie = &aligner->ties[place], .member = member };
}

static void tie_to(struct aligner *aligner, const struct method *method,
		   const struct cluster_group *group, size_t count, struct side anchor)
{
	for (size_t i = 0; i < count; i++) {
		struct side side = side_of(aligner, group, i);

		if (side.tie->head == anchor.tie->head || !side.tie->rank->steps.count)
			continue;
		if (!anchor.track.count)
			anchor.track = method->track(aligner, &anchor);
		if (!anchor.track.count)
			return;
		side.track = method->track(aligner, &side);

		struct link link = method->link(&anchor, &side);

		if (link.shift != UNKNOWN)
			unite(aligner, anchor.tie, side.tie, link);
		track_clear(&side.track);
	}
	track_clear(&anchor.track);
}

/* Among the members of `group`, or without one among all ranks. */
static void apply(struct aligner *aligner, const struct method *method,
		  const struct cluster_group *group)
{
	size_t count = group ? group->member_count : aligner->job->rank_count;
	struct anchors anchors = { 0 };

	for (size_t i = 0; i < count; i++) {
		const struct rank *rank = side_of(aligner, group, i).tie->rank;

		anchors_consider(&anchors, i, rank, rank->steps.count);
	}
	for (size_t i = 0; i < ANCHORS; i++)
		if (anchors_is_new(&anchors, i))
			tie_to(aligner, method, group, count,
			       side_of(aligner, group, anchors.index[i]));
}

static int64_t first_step(const struct rank *rank)
{
	return series_at(&rank->steps, 0)[STEP_AT_NUMBER];
}

static int64_t last_step(const struct rank *rank)
{
	const int64_t *values = series_at(&rank->steps, rank->steps.count - 1);

	return values[STEP_AT_NUMBER] + values[STEP_AT_STEPS] - 1;
}

static void sum_up(struct cluster_job *job)
{
	job->first_step = job->last_shared = INT64_MAX;
	job->last_step = job->first_shared = UNKNOWN;
	job->alignment = ALIGN_ALONE;
	for (size_t i = 0; i < job->rank_count; i++) {
		const struct rank *rank = job_rank(job, i);
		int64_t shift = rank->is.step_shift;

		if (rank->steps.count)
			job->alignment = MAX(job->alignment, rank->is.alignment);
		if (!rank->steps.count || shift == UNKNOWN)
			continue;
		job->first_step = MIN(job->first_step, first_step(rank) + shift);
		job->first_shared = MAX(job->first_shared, first_step(rank) + shift);
		job->last_step = MAX(job->last_step, last_step(rank) + shift);
		job->last_shared = MIN(job->last_shared, last_step(rank) + shift);
	}
	if (job->last_step == UNKNOWN) {
		job->first_step = UNKNOWN;
		job->alignment = ALIGN_NONE;
	}
	if (job->last_step == UNKNOWN || job->first_shared > job->last_shared)
		job->first_shared = job->last_shared = UNKNOWN;
}

/* The largest set is the aligned one. It goes by the numbers of the rank that was traced first. */
static void publish(const struct aligner *aligner)
{
	struct cluster_job *job = aligner->job;
	const struct tie *largest = NULL;
	int64_t least_shift = INT64_MAX;

	for (size_t i = 0; i < job->rank_count; i++) {
		const struct tie *tie = &aligner->ties[i];

		tie->rank->is.alignment = ALIGN_NONE;
		if (tie->rank->steps.count && (!largest || tie->head->size > largest->size))
			largest = tie->head;
	}
	for (const struct tie *tie = largest; tie; tie = tie->next)
		least_shift = MIN(least_shift, tie->shift);
	for (const struct tie *tie = largest; tie; tie = tie->next) {
		tie->rank->is.step_shift = tie->shift - least_shift;
		tie->rank->is.alignment = tie->alignment;
	}
	sum_up(job);
}

void cluster_number_as(struct cluster *cluster, const struct cluster *whole)
{
	for (size_t i = 0; i < cluster->rank_count; i++) {
		struct cluster_rank *rank = &cluster->ranks[i]->is;
		const struct cluster_rank *same =
			cluster_find_rank(whole, rank->recording, rank->key);

		if (!same || !rank->step_count)
			continue;
		rank->step_shift = same->step_shift;
		rank->alignment = same->alignment;
	}
	for (size_t i = 0; i < cluster->job_count; i++)
		sum_up(cluster->jobs[i]);
}

void steps_align(struct cluster_job *job)
{
	struct aligner aligner = { .job = job,
				   .ties = alloc_zeroed(job->rank_count, sizeof(struct tie)) };

	for (size_t i = 0; i < job->rank_count; i++) {
		struct tie *tie = &aligner.ties[i];

		*tie = (struct tie){ .rank = job_rank(job, i), .head = tie, .size = 1 };
		aligner.sets += tie->rank->steps.count > 0;
	}
	aligner.after_wait = job_waits_first(job);
	for (size_t i = 0; i < ARRAY_SIZE(methods) && aligner.sets > 1; i++) {
		if (!methods[i].is_by_group)
			apply(&aligner, &methods[i], NULL);
		for (size_t j = 0; methods[i].is_by_group && j < job->group_count; j++)
			apply(&aligner, &methods[i], job->groups[j]);
	}
	publish(&aligner);
	free(aligner.ties);
}
