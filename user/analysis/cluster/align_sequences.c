/* Gives the calls of a group's members common sequence numbers. */
#include <sys/param.h>

#include "analysis/cluster/evidence.h"
#include "analysis/cluster/numbers.h"
#include "model/alloc.h"

#define NO_END (1LL << 60)

/* What an anchor offers, with its sequence numbers already aligned. */
struct anchor {
	const struct member *member;
	struct track steps, exits, entries;
};

const struct series *member_calls(const struct member *member)
{
	return ((const struct group *)member->is.group)->uses_events ? &member->events
								     : &member->batches;
}

int64_t member_aligned_sequence(const struct member *member, int64_t own_sequence)
{
	size_t low = 0, high = member->segment_count;

	while (low < high && own_sequence != UNKNOWN) {
		size_t middle = low + (high - low) / 2;
		const struct segment *segment = &member->segments[middle];

		if (own_sequence < segment->from)
			high = middle;
		else if (own_sequence > segment->to)
			low = middle + 1;
		else
			return own_sequence + segment->shift;
	}
	return UNKNOWN;
}

static void add_segment(struct member *member, int64_t from, int64_t shift)
{
	*ARRAY_PUSH(member->segments, member->segment_count, member->segment_capacity) =
		(struct segment){ from, NO_END, shift };
}

/* A point for each aligned step: `time_ns` is its first call's number, and `entry_ns` a digest. */
static struct track calls_by_step(const struct member *member)
{
	const struct rank *rank = member->rank;
	struct track track = { 0 };

	for (size_t i = 0; i < member->batches.count && rank->is.alignment < ALIGN_ESTIMATE; i++) {
		const int64_t *values = series_at(&member->batches, i);
		int64_t step = cluster_aligned_step(&rank->is, values[BATCH_STEP]);
		uintptr_t op = (uintptr_t)rank->cluster->shapes[values[BATCH_SHAPE]].op;

		track_add(&track, (struct point){ step, values[BATCH_SEQUENCE], 0 });

		struct point *last = track.count ? &track.points[track.count - 1] : NULL;

		if (last && last->number == step)
			last->entry_ns = (int64_t)((uint64_t)last->entry_ns +
						   op * (uint64_t)values[BATCH_CALLS]);
	}
	return track;
}

/* For each step in which both made the same calls: the member's own number, and its shift. */
static void vote(const struct anchor *anchor, const struct member *member, struct numbers *owns,
		 struct numbers *shifts)
{
	struct track steps = calls_by_step(member);

	for (size_t i = 0, j = 0; i < steps.count; i++) {
		const struct point *own = &steps.points[i];

		while (j < anchor->steps.count && anchor->steps.points[j].number < own->number)
			j++;
		if (j == anchor->steps.count)
			break;

		const struct point *other = &anchor->steps.points[j];
		int64_t aligned = member_aligned_sequence(anchor->member, other->time_ns);

		if (other->number != own->number || other->entry_ns != own->entry_ns ||
		    aligned == UNKNOWN)
			continue;
		numbers_add(owns, own->time_ns);
		numbers_add(shifts, aligned - own->time_ns);
	}
	track_clear(&steps);
}

/* A count from the attach slips by each call that was lost. Near a slip, no call is matched. */
static void follow_slips(struct member *member, const struct numbers *owns,
			 const struct numbers *shifts)
{
	add_segment(member, 0, shifts->items[0]);
	for (size_t i = 1; i < shifts->count; i++) {
		if (shifts->items[i] == shifts->items[i - 1])
			continue;
		member->segments[member->segment_count - 1].to = owns->items[i - 1];
		add_segment(member, owns->items[i], shifts->items[i]);
		member->is.has_slipped = true;
	}
}

static bool may_slip(const struct member *member)
{
	const struct rank *rank = member->rank;

	return !member->is.has_runtime_sequence &&
	       (rank->recording->has_losses || rank->recording->is_thinned || rank->is.is_thinned);
}

/* Without losses a shift holds throughout: a rank that skips a call is out of step in truth. */
static bool align_by_steps(const struct anchor *anchor, struct member *member)
{
	struct numbers owns = { 0 }, shifts = { 0 };

	vote(anchor, member, &owns, &shifts);
	if (shifts.count && (may_slip(member) || may_slip(anchor->member)))
		follow_slips(member, &owns, &shifts);
	else if (shifts.count)
		add_segment(member, 0, shifts.items[0]);
	if (shifts.count)
		member->is.alignment =
			MAX(member->rank->is.alignment, anchor->member->rank->is.alignment);
	numbers_clear(&owns);
	numbers_clear(&shifts);
	return member->segment_count;
}

static struct link link_by_calls(const struct anchor *anchor, const struct member *member)
{
	const struct rank *anchor_rank = anchor->member->rank, *rank = member->rank;
	struct track exits = track_of_exits(member, false), entries = track_of_entries(member);
	struct link link = link_by_exits(anchor_rank, &anchor->exits, rank, &exits);

	if (link.shift == UNKNOWN && !may_slip(member) && !may_slip(anchor->member) &&
	    rank_was_seen_starting(anchor_rank, &anchor->entries) &&
	    rank_was_seen_starting(rank, &entries))
		link = (struct link){ 0, ALIGN_START };
	if (link.shift == UNKNOWN)
		link = link_by_time(anchor_rank, &anchor->exits, rank, &exits, true);
	if (link.shift == UNKNOWN)
		link = link_by_time(anchor_rank, &anchor->entries, rank, &entries, false);
	track_clear(&exits);
	track_clear(&entries);
	return link;
}

static void align_member(const struct anchor *anchor, struct member *member)
{
	const struct member *other = anchor->member;
	struct link link = { 0, ALIGN_SEQUENCE };

	if (!other->is.has_runtime_sequence || !member->is.has_runtime_sequence) {
		if (align_by_steps(anchor, member))
			return;
		link = link_by_calls(anchor, member);
	}
	if (link.shift == UNKNOWN)
		return;
	add_segment(member, 0, link.shift + other->segments[other->segment_count - 1].shift);
	member->is.alignment = link.alignment;
}

static void align_to(const struct cluster_group *group, const struct member *member)
{
	struct anchor anchor = { .member = member };

	for (size_t i = 0; i < group->member_count; i++) {
		struct member *other = member_in(group, i);

		if (other->segment_count || !other->batches.count)
			continue;
		if (!anchor.entries.count) {
			anchor.steps = calls_by_step(member);
			anchor.exits = track_of_exits(member, false);
			anchor.entries = track_of_entries(member);
		}
		align_member(&anchor, other);
		other->is.alignment = MAX(other->is.alignment, member->is.alignment);
	}
	track_clear(&anchor.steps);
	track_clear(&anchor.exits);
	track_clear(&anchor.entries);
}

/* The first anchor is as sure as the surest that is tied to it. No aligned number is negative. */
static void publish(struct cluster_group *group, struct member *first)
{
	enum alignment surest = ALIGN_NONE;
	int64_t least = 0;

	for (size_t i = 0; i < group->member_count; i++) {
		const struct member *member = member_in(group, i);

		if (member != first)
			surest = MIN(surest, member->is.alignment);
		if (member->batches.count)
			group->alignment = MAX(group->alignment, member->is.alignment);
		if (member->segment_count && !first->is.has_runtime_sequence)
			least = MIN(least, member->segments[0].shift);
	}
	first->is.alignment = surest == ALIGN_NONE ? ALIGN_ALONE : surest;
	for (size_t i = 0; i < group->member_count; i++) {
		struct member *member = member_in(group, i);

		for (size_t j = 0; j < member->segment_count; j++)
			member->is.sequence_shift = member->segments[j].shift -= least;
	}
}

/* With `aligned`, among those that are; else by the rows that the others can go by. */
static struct anchors choose_anchors(const struct cluster_group *group, bool aligned)
{
	struct anchors anchors = { 0 };

	for (size_t i = 0; i < group->member_count; i++) {
		const struct member *member = member_in(group, i);
		size_t rows = member->batches.count;

		if (aligned && !member->segment_count)
			continue;
		if (rows && member->rank->is.alignment < ALIGN_WALL_CLOCK)
			rows += member->rank->cluster->quota;
		anchors_consider(&anchors, i, member->rank, rows);
	}
	return anchors;
}

void sequences_align(struct cluster_group *group)
{
	bool uses_events = true;

	for (size_t i = 0; i < group->member_count; i++) {
		struct member *member = member_in(group, i);

		member->is.alignment = ALIGN_NONE;
		uses_events &= member->events.count || !member->batches.count;
	}
	((struct group *)group)->uses_events = uses_events;

	struct anchors anchors = choose_anchors(group, false);

	group->alignment = anchors.has_any ? ALIGN_ALONE : ALIGN_NONE;
	if (!anchors.has_any)
		return;

	struct member *first = member_in(group, anchors.index[0]);

	add_segment(first, 0, 0);
	first->is.alignment = ALIGN_ALONE;
	align_to(group, first);
	anchors = choose_anchors(group, true);
	for (size_t i = 1; i < ANCHORS; i++)
		if (anchors_is_new(&anchors, i))
			align_to(group, member_in(group, anchors.index[i]));
	publish(group, first);
}
