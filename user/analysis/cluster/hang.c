/* Gathers a job's stuck calls, and follows their waits to the cause. */
#include "analysis/cluster/hang.h"

#include <stdlib.h>
#include <string.h>

#include "model/alloc.h"

void hang_add_waiter(struct hang_call *call, struct hang_rank *rank,
		     const struct cluster_call *wait)
{
	hang_set_add(&call->waiting, rank->rank);
	rank->is_held = rank->has_issued = true;
	call->before_attach |= wait->is_before_attach;
	if (wait->seen_ns > call->seen_ns)
		call->seen_ns = wait->seen_ns;
	if (wait->duration_ns > call->waited_ns) {
		call->waited_ns = wait->duration_ns;
		call->api = wait->api;
	}
}

void hang_add_absent(struct hang_call *call, struct hang_rank *rank)
{
	hang_set_add(&call->absent, rank->rank);
	rank->is_awaited = true;
}

static void clear_call(struct hang_call *call)
{
	hang_set_clear(&call->waiting);
	hang_set_clear(&call->passed);
	hang_set_clear(&call->absent);
	hang_set_clear(&call->unknown);
	hang_set_clear(&call->variants[0].ranks);
	hang_set_clear(&call->variants[1].ranks);
}

static bool comes_before(const struct hang_call *call, const struct hang_call *other)
{
	size_t width = call->waiting.count + call->passed.count;
	size_t other_width = other->waiting.count + other->passed.count;

	if (hang_call_mismatches(call) != hang_call_mismatches(other))
		return hang_call_mismatches(call);
	return width != other_width ? width > other_width : call->issued_ns > other->issued_ns;
}

void hang_keep(struct hang *hang, struct hang_call *call)
{
	size_t place = hang->call_count;

	hang->all_calls++;
	hang->has_arrived_call |= !call->absent.count && !hang_call_lacks_recordings(call);
	while (place && comes_before(call, &hang->calls[place - 1]))
		place--;
	if (place == HANG_MOST_CALLS) {
		clear_call(call);
		return;
	}
	if (hang->call_count == HANG_MOST_CALLS)
		clear_call(&hang->calls[--hang->call_count]);
	memmove(&hang->calls[place + 1], &hang->calls[place],
		(hang->call_count++ - place) * sizeof(*call));
	hang->calls[place] = *call;
}

/* A worker that waits for a message while the others work is not stuck. */
static bool is_quiet(const struct hang *hang)
{
	int64_t seen_ns = CLUSTER_UNKNOWN, active_ns = CLUSTER_UNKNOWN;

	for (size_t i = 0; i < hang->job->rank_count; i++) {
		const struct hang_rank *rank = &hang->ranks[i];

		if (rank->wait && rank->wait->seen_ns > seen_ns)
			seen_ns = rank->wait->seen_ns;
		if (rank->active_ns > active_ns)
			active_ns = rank->active_ns;
	}
	return hang_gap(seen_ns, active_ns) >= hang->threshold_ns / 2 && seen_ns != CLUSTER_UNKNOWN;
}

static bool is_message(const struct cluster_call *call)
{
	return call->op && call->member && call->sequence == CLUSTER_UNKNOWN && call->peer >= 0 &&
	       (!strcmp(call->op, "send") || !strcmp(call->op, "recv"));
}

static void examine_message(struct hang *hang, struct hang_rank *rank)
{
	const struct cluster_call *wait = rank->wait;
	const struct cluster_group *group = wait->member->group;
	const struct cluster_member *member = cluster_group_member(group, wait->peer);
	int64_t number = cluster_group_global_rank(group, wait->peer);
	struct hang_rank *peer =
		member ? hang_rank_of(hang, member->rank) : hang_rank_numbered(hang, number);
	struct hang_call call = { .shape = HANG_MESSAGE,
				  .group = group,
				  .op = wait->op,
				  .sequence = CLUSTER_UNKNOWN,
				  .step = hang_step_of(wait),
				  .bytes = wait->bytes,
				  .witness = rank->rank };
	const struct cluster_call *reply = peer ? peer->open : NULL;

	hang_add_waiter(&call, rank, wait);
	if (reply && is_message(reply) && reply->member->group == group &&
	    reply->peer == wait->member->own_rank && strcmp(reply->op, wait->op) != 0)
		hang_add_waiter(&call, peer, reply);
	else if (peer && hang_covers(hang, peer, hang_gap(wait->seen_ns, wait->duration_ns)))
		hang_add_absent(&call, peer);
	else
		hang_set_add_number(&call.unknown, peer ? peer->rank->rank : number);
	hang_keep(hang, &call);
}

static void examine_messages(struct hang *hang)
{
	for (struct hang_rank *rank = hang->ranks; rank < hang->ranks + hang->job->rank_count;
	     rank++)
		if (rank->wait && !rank->is_held && is_message(rank->wait))
			examine_message(hang, rank);
}

/* A wait for the device in a process that communicates with nobody is a slow kernel. */
static bool may_wait_for_others(const struct hang *hang, const struct hang_rank *rank)
{
	const struct cluster_call *wait = rank->wait;

	if (!wait || (wait->member && wait->member->group->size == 1))
		return false;
	if (wait->op || (wait->api && !strncmp(wait->api, "MPI_", 4)))
		return true;
	return (wait->is_before_attach || rank->rank->member_count) &&
	       (hang->job->rank_count > 1 || hang->job->world_size > 1);
}

static bool same_api(const struct cluster_call *a, const struct cluster_call *b)
{
	return a->api && b->api ? !strcmp(a->api, b->api) : a->api == b->api;
}

static void add_missing_ranks(const struct hang *hang, struct hang_call *call, int64_t since_ns)
{
	int64_t next = 0, size = hang->job->world_size;

	call->is_open_ended = size <= 0;
	for (struct hang_rank *rank = hang->ranks; rank < hang->ranks + hang->job->rank_count;
	     rank++) {
		for (; next < rank->rank->rank && next < size && next < CLUSTER_MOST_RANKS; next++)
			hang_set_add_number(&call->unknown, next);
		if (next == rank->rank->rank)
			next++;
		if (rank->open)
			continue;
		if (hang_covers(hang, rank, since_ns) &&
		    (rank->active_ns != CLUSTER_UNKNOWN || rank->place || rank->rank->has_exited))
			hang_add_absent(call, rank);
		else
			hang_set_add(&call->unknown, rank->rank);
	}
	for (; next && next < size && next < CLUSTER_MOST_RANKS; next++)
		hang_set_add_number(&call->unknown, next);
}

/* One call for each function in which ranks wait. Those that wait in none are missing from all. */
static void examine_unmatched(struct hang *hang)
{
	struct hang_rank *end = hang->ranks + hang->job->rank_count;

	for (struct hang_rank *first = hang->ranks; first < end; first++) {
		if (first->is_held || !may_wait_for_others(hang, first) ||
		    hang->all_calls == HANG_MOST_CALLS)
			continue;

		const struct cluster_call *wait = first->wait;
		struct hang_call call = { .shape = HANG_UNMATCHED,
					  .op = wait->op,
					  .sequence = CLUSTER_UNKNOWN,
					  .step = hang_step_of(wait),
					  .bytes = CLUSTER_UNKNOWN,
					  .witness = first->rank };

		for (struct hang_rank *rank = hang->ranks; rank < end; rank++)
			if (!rank->is_held && rank->open && same_api(rank->open, wait))
				hang_add_waiter(&call, rank, rank->open);
		add_missing_ranks(hang, &call, hang_gap(wait->seen_ns, wait->duration_ns));
		hang_keep(hang, &call);
	}
}

static bool is_the_missing_end(const struct hang_rank *rank)
{
	return rank->is_awaited && (!rank->is_held || rank->stopped);
}

static bool is_halted(const struct hang_rank *rank)
{
	return rank->has_issued && (rank->stopped || (rank->rank->has_exited && !rank->is_held));
}

bool hang_blames(const struct hang *hang, const struct hang_rank *rank)
{
	return (hang->cause == HANG_ABSENT && is_the_missing_end(rank)) ||
	       (hang->cause == HANG_HALTED && is_halted(rank)) ||
	       (hang->cause == HANG_CYCLE && rank->is_awaited);
}

static enum hang_cause cause_of(const struct hang *hang)
{
	bool has_halted = false, has_unknown = false;

	if (hang_call_mismatches(hang->calls))
		return HANG_MISMATCH;
	for (size_t i = 0; i < hang->job->rank_count; i++) {
		if (is_the_missing_end(&hang->ranks[i]))
			return HANG_ABSENT;
		has_halted |= is_halted(&hang->ranks[i]);
	}
	for (size_t i = 0; i < hang->call_count; i++)
		has_unknown |= hang_call_lacks_recordings(&hang->calls[i]);
	if (has_halted)
		return HANG_HALTED;
	if (has_unknown)
		return HANG_UNRECORDED;
	return hang->has_arrived_call ? HANG_ALL_ARRIVED : HANG_CYCLE;
}

static void examine(struct hang *hang)
{
	const struct cluster_job *job = hang->job;
	bool quiet = is_quiet(hang);

	for (size_t i = 0; i < job->group_count; i++)
		hang_examine_group(hang, job->groups[i], false);
	if (quiet || hang->call_count)
		examine_messages(hang);
	if (!quiet || hang->call_count)
		return;
	/* A wait for the device does not say for which call, so these explain it only if none does.
	 */
	for (size_t i = 0; i < job->group_count; i++)
		hang_examine_group(hang, job->groups[i], true);
	if (!hang->call_count)
		examine_unmatched(hang);
}

struct hang *hang_of(const struct totals *totals, const struct cluster_job *job)
{
	double threshold_ns = totals->thresholds.values[THRESHOLD_STUCK_COLLECTIVE];
	struct hang *hang = alloc_zeroed(1, sizeof(*hang));

	hang->totals = totals;
	hang->job = job;
	hang->threshold_ns = threshold_ns < 0x1p62 ? (int64_t)threshold_ns : 1LL << 62;
	hang_read_ranks(hang);
	examine(hang);
	if (!hang->call_count) {
		hang_free(hang);
		return NULL;
	}
	hang->cause = cause_of(hang);
	for (const struct hang_rank *rank = hang->ranks; rank < hang->ranks + job->rank_count;
	     rank++) {
		if (hang_blames(hang, rank))
			hang_set_add(&hang->culprits, rank->rank);
		if (rank->has_issued && (hang->cause == HANG_CYCLE || !hang_blames(hang, rank)))
			hang_set_add(&hang->held, rank->rank);
	}
	return hang;
}

void hang_free(struct hang *hang)
{
	for (size_t i = 0; i < hang->call_count; i++)
		clear_call(&hang->calls[i]);
	hang_set_clear(&hang->culprits);
	hang_set_clear(&hang->held);
	free(hang->ranks);
	free(hang);
}
