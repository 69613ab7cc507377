/* How each rank of a job stood when its recording ended. */
#include <string.h>

#include "analysis/cluster/hang.h"
#include "analysis/cluster/hang_signs.h"
#include "model/alloc.h"
#include "model/clock.h"

#define ROUNDING_NS 1000
/* The end row may follow the last interval by the time that naming stacks takes. */
#define CLOSING_NS (130 * NS_PER_S)
#define LAST_ROW_NS (100 * NS_PER_MS)

static const struct hang_signs *signs_of(const struct hang *hang, const struct cluster_rank *rank)
{
	return hang_signs_of(&hang->totals->hang_signs, rank->recording, rank->key);
}

static int64_t common_time(const struct hang *hang, const struct cluster_rank *rank, int64_t own_ns)
{
	return own_ns ? cluster_time(hang->totals->cluster, rank->recording, own_ns)
		      : CLUSTER_UNKNOWN;
}

static bool lasted_to_the_end(const struct hang *hang, const struct cluster_rank *rank,
			      const struct cluster_call *call)
{
	struct row row;

	row_init(&row, KIND_HEADER);
	row_set_text(&row, COL_RECORDING, rank->recording);

	const struct recording_total *recording =
		(const struct recording_total *)tally_find(&hang->totals->recordings, &row);

	if (!recording)
		return false;
	if (call->is_before_attach && rank->end_reason)
		return hang_gap((int64_t)recording_duration_ns(recording), call->duration_ns) <=
		       LAST_ROW_NS;

	int64_t gap_ns = hang_gap(rank->recording_end_ns, call->seen_ns);

	if (rank->end_reason && !rank->is_thinned)
		return gap_ns <= CLOSING_NS;
	return gap_ns / 2 <= (int64_t)entry_amount(&recording->entry, COL_INTERVAL_NS) ||
	       gap_ns <= 2 * NS_PER_S;
}

/*
 * An open call gets a row at the end of every interval, and its return is counted in a later one.
 * But the return of a call from before the attach is not, so that one must last to the end.
 */
bool hang_is_open(const struct hang *hang, const struct cluster_rank *rank,
		  const struct cluster_call *call)
{
	const struct hang_signs *signs = signs_of(hang, rank);
	int64_t latest_ns =
		signs->active_ns > signs->pending_ns ? signs->active_ns : signs->pending_ns;

	if (call->duration_ns < 0 ||
	    hang_gap(common_time(hang, rank, latest_ns), call->seen_ns) > ROUNDING_NS)
		return false;
	if (rank->has_exited && !call->is_before_attach && !rank->is_thinned)
		return true;
	return lasted_to_the_end(hang, rank, call);
}

static bool is_collective(const struct cluster_call *call)
{
	return call->category && !strcmp(call->category, "collective");
}

/* A collective says more than a wait for the device, and an older call more than a newer. */
static bool says_more(const struct cluster_call *call, const struct cluster_call *other)
{
	if (!other || is_collective(call) != is_collective(other))
		return !other || is_collective(call);
	return call->duration_ns > other->duration_ns;
}

static const struct site *place_of(const struct hang *hang, const struct cluster_rank *rank)
{
	struct row row;

	row_init(&row, KIND_SITE);
	row_set_text(&row, COL_RECORDING, rank->recording);
	row_set_integer(&row, COL_SITE, rank->state_site);
	return site_table_find(hang->totals->sites, &row);
}

static void read_rank(struct hang *hang, struct hang_rank *state, const struct cluster_rank *rank)
{
	const struct hang_signs *signs = signs_of(hang, rank);
	const struct cluster_call *calls;
	size_t count = cluster_pending(rank, &calls);

	*state = (struct hang_rank){ .rank = rank,
				     .active_ns = common_time(hang, rank, signs->active_ns) };
	for (const struct cluster_call *call = calls; call < calls + count; call++) {
		if (!hang_is_open(hang, rank, call))
			continue;
		if (says_more(call, state->open))
			state->open = call;
		if (call->duration_ns >= hang->threshold_ns && says_more(call, state->wait))
			state->wait = call;
	}
	if (rank->state && rank->state_ns >= state->active_ns) {
		state->place = place_of(hang, rank);
		state->stopped = !strcmp(rank->state, "stopped");
	}
}

void hang_read_ranks(struct hang *hang)
{
	const struct cluster_job *job = hang->job;

	hang->ranks = alloc_zeroed(job->rank_count, sizeof(*hang->ranks));
	for (size_t i = 0; i < job->rank_count; i++)
		read_rank(hang, &hang->ranks[i], job->ranks[i]);
}

/* The cluster's ranks go by job, and within one as in the job. */
struct hang_rank *hang_rank_of(const struct hang *hang, const struct cluster_rank *rank)
{
	return &hang->ranks[rank->index - hang->job->ranks[0]->index];
}

struct hang_rank *hang_rank_numbered(const struct hang *hang, int64_t global_rank)
{
	const struct cluster_job *job = hang->job;

	if (global_rank < 0)
		return NULL;
	if ((size_t)global_rank < job->rank_count && job->ranks[global_rank]->rank == global_rank)
		return &hang->ranks[global_rank];
	for (size_t i = 0; i < job->rank_count; i++)
		if (job->ranks[i]->rank == global_rank)
			return &hang->ranks[i];
	return NULL;
}

bool hang_covers(const struct hang *hang, const struct hang_rank *rank, int64_t since_ns)
{
	if (rank->rank->is_thinned)
		return false;
	return rank->rank->has_exited ||
	       hang_gap(rank->rank->recording_end_ns, since_ns) >= hang->threshold_ns;
}
