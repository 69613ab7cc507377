/* Walks the calls of a group's members together, in the order of their aligned sequence numbers. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "analysis/cluster/model.h"
#include "model/alloc.h"

struct cursor {
	const struct member *member;
	const struct series *series;
	size_t next;
	int64_t sequence; /* aligned, where the member is */
	size_t apart;	  /* 0, or a number of its own for a member that cannot be matched */
	int64_t values[BATCH_WIDTH];
	const struct shape *shape;
};

struct cluster_matches {
	const struct cluster_group *group;
	struct cursor *cursors, **heap;
	size_t count;
	bool is_on_device;
	struct cluster_arrival *arrivals;
	struct cluster_match match;
};

bool cluster_is_blocking(const char *runtime, const char *op)
{
	static const char *const runtimes[] = { "openmpi", "mpich", "mpi", "gloo" };

	for (size_t i = 0; runtime && op && i < ARRAY_SIZE(runtimes); i++)
		if (!strcmp(runtime, runtimes[i]))
			return op[0] != 'i';
	return false;
}

/* Not the v forms and reduce_scatter, in which a rank may have nothing to wait for. */
bool cluster_is_all_to_all(const char *op)
{
	static const char *const ops[] = { "allreduce", "barrier", "allgather", "alltoall" };

	for (size_t i = 0; op && i < ARRAY_SIZE(ops); i++)
		if (!strcmp(op + (op[0] == 'i'), ops[i]))
			return true;
	return false;
}

static bool advance(struct cursor *cursor)
{
	const struct member *member = cursor->member;

	while (cursor->next < cursor->series->count) {
		memcpy(cursor->values, series_at(cursor->series, cursor->next++),
		       sizeof(cursor->values));
		cursor->shape = &member->rank->cluster->shapes[cursor->values[BATCH_SHAPE]];
		cursor->sequence =
			member->is.alignment == ALIGN_NONE
				? cursor->values[BATCH_SEQUENCE]
				: member_aligned_sequence(member, cursor->values[BATCH_SEQUENCE]);
		if (cursor->sequence != UNKNOWN)
			return true;
	}
	return false;
}

static int compare_calls(const struct cursor *a, const struct cursor *b)
{
	return COMPARE(a->sequence, b->sequence) ?: COMPARE(a->apart, b->apart) ?:
	       a->shape->op == b->shape->op ? 0 : strcmp(a->shape->op, b->shape->op);
}

static bool comes_before(const struct cursor *a, const struct cursor *b)
{
	return (compare_calls(a, b) ?: COMPARE(a, b)) < 0;
}

static void sift_down(struct cluster_matches *matches, size_t at)
{
	struct cursor **heap = matches->heap, *moved = heap[at];

	for (size_t child; (child = 2 * at + 1) < matches->count; at = child) {
		if (child + 1 < matches->count && comes_before(heap[child + 1], heap[child]))
			child++;
		if (!comes_before(heap[child], moved))
			break;
		heap[at] = heap[child];
	}
	heap[at] = moved;
}

static bool has_device_events(const struct cluster_group *group)
{
	for (size_t i = 0; i < group->member_count; i++)
		if (member_in(group, i)->device_batches.count &&
		    !member_in(group, i)->device_events.count)
			return false;
	return true;
}

static struct cluster_matches *open_matches(const struct cluster_group *group, bool is_on_device)
{
	bool by_event = is_on_device && has_device_events(group);
	struct cluster_matches *matches = alloc_zeroed(1, sizeof(*matches));

	matches->group = group;
	matches->is_on_device = is_on_device;
	matches->cursors = alloc_zeroed(group->member_count, sizeof(*matches->cursors));
	matches->heap = alloc_zeroed(group->member_count, sizeof(void *));
	matches->arrivals = alloc_zeroed(group->member_count, sizeof(*matches->arrivals));
	for (size_t i = 0; i < group->member_count; i++) {
		const struct member *member = member_in(group, i);
		struct cursor *cursor = &matches->cursors[i];

		cursor->member = member;
		cursor->series = !is_on_device ? member_calls(member)
				 : by_event    ? &member->device_events
					       : &member->device_batches;
		cursor->apart = member->is.alignment >= ALIGN_ESTIMATE ? i + 1 : 0;
		if (advance(cursor))
			matches->heap[matches->count++] = cursor;
	}
	for (size_t i = matches->count / 2; i-- > 0;)
		sift_down(matches, i);
	return matches;
}

struct cluster_matches *cluster_matches_open(const struct cluster_group *group)
{
	return open_matches(group, false);
}

struct cluster_matches *cluster_matches_open_on_device(const struct cluster_group *group)
{
	return open_matches(group, true);
}

static void add_arrival(struct cluster_matches *matches, const struct cursor *cursor)
{
	const struct rank *rank = cursor->member->rank;
	const int64_t *values = cursor->values;
	struct cluster_match *match = &matches->match;
	int64_t total_ns = shifted(values[BATCH_LONGEST], values[BATCH_REST]);
	bool is_on_device = matches->is_on_device;

	matches->arrivals[match->arrival_count++] = (struct cluster_arrival){
		.member = &cursor->member->is,
		.entry_ns = cluster_clock_time(rank->is.clock, own_time(rank, values[BATCH_START])),
		.step = values[BATCH_STEP],
		.calls = values[BATCH_CALLS],
		.returns = values[BATCH_RETURNS],
		.bytes = values[BATCH_BYTES],
		.host_total_ns = is_on_device ? UNKNOWN : total_ns,
		.host_max_ns = is_on_device ? UNKNOWN : values[BATCH_LONGEST],
		.device_total_ns = is_on_device ? total_ns : UNKNOWN,
		.is_timed = values[BATCH_FLAGS] & BATCH_IS_TIMED,
	};
	match->is_uniform &= values[BATCH_CALLS] == match->calls;
	match->alignment = MAX(match->alignment, cursor->member->is.alignment);
	if (match->step == UNKNOWN)
		match->step = cluster_aligned_step(&rank->is, values[BATCH_STEP]);
}

const struct cluster_match *cluster_matches_next(struct cluster_matches *matches)
{
	if (!matches->count)
		return NULL;

	const struct cursor first = *matches->heap[0];

	matches->match = (struct cluster_match){
		.op = first.shape->op,
		.datatype = first.shape->datatype,
		.sequence = first.member->is.alignment == ALIGN_NONE ? UNKNOWN : first.sequence,
		.step = UNKNOWN,
		.calls = first.values[BATCH_CALLS],
		.bytes = first.values[BATCH_BYTES],
		.is_blocking = cluster_is_blocking(matches->group->runtime, first.shape->op),
		.is_uniform = true,
		.arrivals = matches->arrivals,
	};
	while (matches->count && !compare_calls(&first, matches->heap[0]) &&
	       matches->match.arrival_count < matches->group->member_count) {
		add_arrival(matches, matches->heap[0]);
		if (!advance(matches->heap[0]))
			matches->heap[0] = matches->heap[--matches->count];
		sift_down(matches, 0);
	}
	return &matches->match;
}

void cluster_matches_close(struct cluster_matches *matches)
{
	if (!matches)
		return;
	free(matches->cursors);
	free(matches->heap);
	free(matches->arrivals);
	free(matches);
}
