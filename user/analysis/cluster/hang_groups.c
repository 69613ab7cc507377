/* Finds the call at which a group has stuck, and sorts its members by whether they issued it. */
#include <string.h>

#include "analysis/cluster/hang.h"
#include "model/alloc.h"

/* Calls that differ for longer than this before the end were misaligned rather than mismatched. */
#define MISMATCH_CALLS 256

static bool same_text(const char *a, const char *b)
{
	return a && b ? !strcmp(a, b) : a == b;
}

/* Whether every member must pass as many bytes as the others. */
static bool has_one_size(const char *op)
{
	static const char *const ops[] = { "allreduce", "broadcast", "reduce", "allgather",
					   "alltoall",	"scan",	     "exscan", "reduce_scatter" };

	for (size_t i = 0; op && i < ARRAY_SIZE(ops); i++)
		if (!strcmp(op, ops[i]) || (*op == 'i' && !strcmp(op + 1, ops[i])))
			return true;
	return false;
}

/* The variants are the first call seen, and all that differ from it. */
static void add_variant(struct hang_call *call, const struct cluster_rank *rank, const char *op,
			int64_t bytes)
{
	struct hang_variant *variant = call->variants;

	if (variant->ranks.count &&
	    (!same_text(op, variant->op) ||
	     (has_one_size(op) && bytes >= 0 && variant->bytes >= 0 && bytes != variant->bytes)))
		variant++;
	if (!variant->ranks.count)
		*variant = (struct hang_variant){ .op = op, .bytes = bytes };
	hang_set_add(&variant->ranks, rank);
}

static bool is_aligned(const struct cluster_member *member, enum alignment at_worst)
{
	return member->alignment <= at_worst && !member->rank->is_thinned &&
	       (member->has_runtime_sequence || !member->rank->has_losses);
}

static bool has_calls(const struct cluster_member *member)
{
	return member->last.op && member->last.aligned_sequence != CLUSTER_UNKNOWN;
}

/* The earliest of the group's collectives that the member is within. */
static const struct cluster_call *call_within(const struct hang *hang,
					      const struct cluster_member *member)
{
	const struct cluster_call *calls, *found = NULL;
	size_t count = cluster_pending(member->rank, &calls);

	for (const struct cluster_call *call = calls; call < calls + count; call++)
		if (call->member == member && call->sequence != CLUSTER_UNKNOWN &&
		    hang_is_open(hang, member->rank, call) &&
		    (!found || call->sequence < found->sequence))
			found = call;
	return found;
}

static void describe(struct hang_call *call, const struct cluster_member *member,
		     const struct cluster_call *issued)
{
	call->op = issued->op;
	call->sequence = issued->sequence;
	call->step = hang_step_of(issued);
	call->witness = member->rank;
}

/* For a rank of which it is not known by number whether it has issued the call. */
static void add_unnumbered(const struct hang *hang, struct hang_call *call, struct hang_rank *rank,
			   int64_t since_ns)
{
	const struct cluster_call *open = rank->open;

	if (open && open->is_before_attach &&
	    (call->shape == HANG_ENQUEUED || same_text(open->op, call->op)))
		hang_add_waiter(call, rank, open);
	else if (hang_covers(hang, rank, since_ns) && !rank->rank->has_losses)
		hang_add_absent(call, rank);
	else
		hang_set_add(&call->unknown, rank->rank);
}

/* A rank that made no call on the group in its recording has no row that says it is a member. */
static void add_unseen_members(const struct hang *hang, struct hang_call *call, int64_t since_ns)
{
	const struct cluster_group *group = call->group;

	call->is_open_ended = group->size <= 0;
	if (group->size <= (int64_t)group->member_count)
		return;
	if (!group->is_world || group->basis == GROUP_UNMERGED) {
		hang_set_add_unnamed(&call->unknown, (size_t)group->size - group->member_count);
		return;
	}

	size_t next = 0;

	for (int64_t number = 0; number < group->size; number++) {
		while (next < hang->job->rank_count && hang->ranks[next].rank->rank < number)
			next++;
		if (cluster_group_member(group, number))
			continue;
		if (next < hang->job->rank_count && hang->ranks[next].rank->rank == number)
			add_unnumbered(hang, call, &hang->ranks[next], since_ns);
		else
			hang_set_add_number(&call->unknown, number);
	}
}

/* A longer recording of another member may show that the group went on. */
static bool went_on(const struct hang *hang, const struct cluster_group *group, int64_t seen_ns,
		    int64_t sequence)
{
	for (size_t i = 0; i < group->member_count; i++) {
		const struct cluster_member *member = group->members[i];

		if (!has_calls(member) || member->last.seen_ns <= seen_ns)
			continue;
		if (member->last.aligned_sequence > sequence ||
		    !hang_rank_of(hang, member->rank)->open)
			return true;
	}
	return false;
}

static const struct cluster_call *first_stuck(const struct hang *hang,
					      const struct cluster_group *group)
{
	const struct cluster_call *first = NULL;
	int64_t seen_ns = CLUSTER_UNKNOWN;

	for (size_t i = 0; i < group->member_count; i++) {
		const struct cluster_call *call = call_within(hang, group->members[i]);

		if (!call || call->duration_ns < hang->threshold_ns)
			continue;
		if (!first || call->aligned_sequence < first->aligned_sequence)
			first = call;
		if (call->seen_ns > seen_ns)
			seen_ns = call->seen_ns;
	}
	return first && !went_on(hang, group, seen_ns, first->aligned_sequence) ? first : NULL;
}

static void examine_blocking(struct hang *hang, const struct cluster_group *group,
			     const struct cluster_call *first)
{
	struct hang_call call = { .shape = HANG_BLOCKING, .group = group, .bytes = first->bytes };
	int64_t since_ns = hang_gap(first->seen_ns, first->duration_ns);

	describe(&call, first->member, first);
	for (size_t i = 0; i < group->member_count; i++) {
		const struct cluster_member *member = group->members[i];
		const struct cluster_call *within = call_within(hang, member);
		struct hang_rank *rank = hang_rank_of(hang, member->rank);
		bool is_numbered = has_calls(member) && is_aligned(member, ALIGN_WALL_CLOCK) &&
				   is_aligned(first->member, ALIGN_WALL_CLOCK);

		if (within) {
			hang_add_waiter(&call, rank, within);
			if (is_numbered && within->aligned_sequence == first->aligned_sequence)
				add_variant(&call, member->rank, within->op, within->bytes);
		} else if (is_numbered &&
			   member->last.aligned_sequence >= first->aligned_sequence) {
			hang_set_add(&call.passed, member->rank);
			rank->has_issued = true;
		} else {
			add_unnumbered(hang, &call, rank, since_ns);
		}
	}
	add_unseen_members(hang, &call, since_ns);
	hang_keep(hang, &call);
}

static void clear_variants(struct hang_call *call)
{
	hang_set_clear(&call->variants[0].ranks);
	hang_set_clear(&call->variants[1].ranks);
}

/*
 * Rows sum calls, so the operation and the size of a call are known only where it begins a match.
 * Stops at the first recent call in which the members differ, or else at `sequence`.
 */
static void read_matches(struct hang_call *call, int64_t sequence)
{
	struct cluster_matches *matches = cluster_matches_open(call->group);
	int64_t at = CLUSTER_UNKNOWN;

	for (const struct cluster_match *match; (match = cluster_matches_next(matches));) {
		if (match->sequence != at &&
		    (hang_call_mismatches(call) || match->sequence > sequence))
			break;
		if (match->sequence != at)
			clear_variants(call);
		at = match->sequence;
		if (hang_gap(sequence, at) > MISMATCH_CALLS)
			continue;
		for (size_t i = 0; i < match->arrival_count; i++) {
			const struct cluster_arrival *arrival = &match->arrivals[i];

			if (is_aligned(arrival->member, ALIGN_STEP_TIMES))
				add_variant(call, arrival->member->rank, match->op,
					    arrival->calls == 1 ? arrival->bytes : CLUSTER_UNKNOWN);
		}
		if (at == sequence) {
			call->op = match->op;
			call->bytes = match->calls == 1 ? match->bytes : CLUSTER_UNKNOWN;
		}
	}
	cluster_matches_close(matches);
	if (hang_call_mismatches(call) && at != sequence) {
		call->sequence = hang_gap(call->sequence, hang_gap(sequence, at));
		call->op = call->variants[0].op;
		call->bytes = call->variants[0].bytes;
		call->step = CLUSTER_UNKNOWN;
	}
}

/* A wait for the device, or for a request, that may be a wait for what the rank has enqueued. */
static const struct cluster_call *wait_after(const struct hang_rank *rank,
					     const struct cluster_member *member)
{
	const struct cluster_call *wait = rank->wait;

	if (!wait || wait->op)
		return NULL;
	return !wait->api || !strncmp(wait->api, "MPI_", 4) == (*member->last.op == 'i') ? wait
											 : NULL;
}

/* How long a member that does not wait has been ahead; its last call is no later than `seen_ns`. */
static int64_t time_ahead(const struct cluster_member *member)
{
	if (member->rank->has_exited || !is_aligned(member, ALIGN_STEP_TIMES))
		return 0;
	return hang_gap(member->rank->recording_end_ns, member->last.seen_ns);
}

struct front {
	const struct cluster_member *ahead; /* one that shows that the call is stuck */
	int64_t lowest;			    /* the last call of the member that is most behind */
	int64_t since_ns, seen_ns;
};

static bool find_front(const struct hang *hang, const struct cluster_group *group,
		       struct front *front)
{
	*front = (struct front){ .lowest = INT64_MAX, .seen_ns = CLUSTER_UNKNOWN };
	for (size_t i = 0; i < group->member_count; i++) {
		const struct cluster_member *member = group->members[i];

		if (!has_calls(member) || cluster_is_blocking(group->runtime, member->last.op))
			continue;
		if (!is_aligned(member, ALIGN_WALL_CLOCK))
			return false;

		const struct cluster_call *wait =
			wait_after(hang_rank_of(hang, member->rank), member);
		int64_t seen_ns = wait ? wait->seen_ns : member->rank->recording_end_ns;

		if (!wait && time_ahead(member) < hang->threshold_ns)
			continue;
		if (!front->ahead ||
		    member->last.aligned_sequence > front->ahead->last.aligned_sequence) {
			front->ahead = member;
			front->since_ns =
				wait ? hang_gap(seen_ns, wait->duration_ns) : member->last.seen_ns;
		}
		if (seen_ns > front->seen_ns)
			front->seen_ns = seen_ns;
	}
	for (size_t i = 0; front->ahead && i < group->member_count; i++) {
		const struct cluster_member *member = group->members[i];

		if (has_calls(member) && member->last.aligned_sequence < front->lowest &&
		    hang_covers(hang, hang_rank_of(hang, member->rank), front->since_ns))
			front->lowest = member->last.aligned_sequence;
	}
	return front->ahead &&
	       !went_on(hang, group, front->seen_ns, front->ahead->last.aligned_sequence);
}

/* Without a rank that waits, only a member that is surely behind shows that anything is wrong. */
static bool is_shown(const struct hang *hang, const struct cluster_group *group, int64_t sequence,
		     bool is_level)
{
	for (size_t i = 0; i < group->member_count; i++) {
		const struct cluster_member *member = group->members[i];

		if (has_calls(member) && member->last.aligned_sequence >= sequence &&
		    wait_after(hang_rank_of(hang, member->rank), member))
			return true;
	}
	return !is_level && group->alignment <= ALIGN_STEP_TIMES;
}

static void examine_enqueued(struct hang *hang, const struct cluster_group *group, bool only_level)
{
	struct front front;

	if (!find_front(hang, group, &front))
		return;

	const struct cluster_call *last = &front.ahead->last;
	bool is_level = front.lowest >= last->aligned_sequence;
	int64_t sequence = is_level ? last->aligned_sequence : front.lowest + 1;
	struct hang_call call = { .shape = HANG_ENQUEUED,
				  .group = group,
				  .bytes = CLUSTER_UNKNOWN,
				  .seen_ns = front.seen_ns };

	if (is_level != only_level || !is_shown(hang, group, sequence, is_level))
		return;
	describe(&call, front.ahead, last);
	if (is_level)
		call.issued_ns = last->start_ns != CLUSTER_UNKNOWN ? last->start_ns : last->seen_ns;
	if (sequence != last->aligned_sequence) {
		call.sequence =
			hang_gap(last->sequence, hang_gap(last->aligned_sequence, sequence));
		call.op = NULL;
		call.step = CLUSTER_UNKNOWN;
	}
	read_matches(&call, sequence);
	for (size_t i = 0; i < group->member_count; i++) {
		const struct cluster_member *member = group->members[i];
		struct hang_rank *rank = hang_rank_of(hang, member->rank);

		if (!has_calls(member)) {
			add_unnumbered(hang, &call, rank, front.since_ns);
		} else if (member->last.aligned_sequence >= sequence && wait_after(rank, member)) {
			hang_add_waiter(&call, rank, rank->wait);
		} else if (member->last.aligned_sequence >= sequence) {
			hang_set_add(&call.passed, member->rank);
			rank->has_issued = true;
		} else if (hang_covers(hang, rank, front.since_ns)) {
			hang_add_absent(&call, rank);
		} else {
			hang_set_add(&call.unknown, member->rank);
		}
	}
	if (!call.waiting.count)
		call.waited_ns = hang_gap(front.seen_ns, front.since_ns);
	add_unseen_members(hang, &call, front.since_ns);
	hang_keep(hang, &call);
}

void hang_examine_group(struct hang *hang, const struct cluster_group *group, bool only_level)
{
	if (group->size == 1)
		return;

	const struct cluster_call *first = first_stuck(hang, group);

	if (!first)
		examine_enqueued(hang, group, only_level);
	else if (!only_level)
		examine_blocking(hang, group, first);
}
