/* Finds a job's slow steps, and for each the rank that caused it. */
#include "analysis/time/slow_steps.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "model/alloc.h"

#define LEAST_EXCESS_NS 10e6
/* Six standard deviations, were the durations normal. */
#define SPREADS 9
/* Probes are still being placed in the first step, and a program warms up in it. */
#define LEAST_FIRST_EXCESS_NS 1e9
#define MORE_TOKENS 1.25
#define MOST_SLOW_STEPS (1 << 20)

/* A server's step is as long as its batch, and runs on while there is no request. */
static bool is_servers_ordinary(const struct cluster_rank *rank, const struct usual_step *usual,
				const struct cluster_step *step, double excess_ns)
{
	double tokens = (double)cluster_step_counter(step, COL_TOKENS);
	double busy_ns = (double)cluster_step_counter(step, COL_BUSY_NS);

	if (rank->boundary && strstr(rank->boundary, "execute_model"))
		return true;
	return tokens >= 0 && (tokens > MORE_TOKENS * usual->values[COL_TOKENS] ||
			       !(busy_ns - usual->values[COL_BUSY_NS] >= excess_ns / 2));
}

/* Where collectives only enqueue, a rank waits for the others by waiting for its device. */
static int64_t own_excess_ns(const struct cluster_rank *rank, const struct step_blame *blame)
{
	bool has_peers = rank->job->rank_count > 1 && rank->member_count;
	int64_t own_ns = blame->excess_ns;

	for (size_t i = 0; i < blame->share_count; i++)
		if (blame->shares[i].cause == CAUSE_COLLECTIVE ||
		    (blame->shares[i].cause == CAUSE_SYNCHRONISATION && has_peers))
			own_ns -= blame->shares[i].ns;
	return own_ns;
}

static enum step_cause main_cause(const struct step_blame *blame, double least_ns)
{
	/* Throttling is carved out of the wait by a low estimate, and is the reason for it. */
	for (size_t i = 0; i < blame->share_count; i++)
		if (blame->shares[i].cause == CAUSE_THROTTLING &&
		    blame->shares[i].ns >= blame->excess_ns / 3)
			return CAUSE_THROTTLING;
	/* On shared CPUs extra work brings extra waiting: name it if it is enough by itself. */
	if (blame->share_count > 1 && blame->shares[0].cause == CAUSE_CPU_WAIT &&
	    (double)blame->shares[1].ns >= least_ns && blame->shares[1].ns >= blame->excess_ns / 20)
		return blame->shares[1].cause;
	return blame->share_count && blame->shares[0].ns >= blame->unexplained_ns
		       ? blame->shares[0].cause
		       : CAUSE_UNEXPLAINED;
}

static void add_rank(struct slow_steps *slow, const struct totals *totals,
		     const struct cluster_rank *rank)
{
	struct step_baseline *baseline = step_baseline_new(totals, rank);

	if (!baseline)
		return;

	const struct usual_step *usual = step_baseline_usual(baseline);
	double median_ns = usual->values[COL_DURATION_NS];
	double least_ns = fmax(fmax(LEAST_EXCESS_NS, SPREADS * usual->spread_ns / 2),
			       totals->thresholds.values[THRESHOLD_SLOW_STEP] * median_ns);
	double clear_ns = fmax(least_ns, SPREADS * usual->spread_ns);
	struct cluster_step step;
	struct step_blame blame;

	for (size_t i = 0; usual->rows >= SLOW_FEWEST_STEPS && slow->count < MOST_SLOW_STEPS &&
			   cluster_step_at(rank, i, &step);
	     i++) {
		double excess_ns = (double)step.duration_ns - median_ns;

		if (excess_ns < least_ns || (!step.number && excess_ns < LEAST_FIRST_EXCESS_NS) ||
		    is_servers_ordinary(rank, usual, &step, excess_ns) ||
		    !step_blame(baseline, &step, &blame))
			continue;
		*ARRAY_PUSH(slow->items, slow->count, slow->capacity) = (struct slow_step){
			.rank = rank,
			.number = step.aligned == CLUSTER_UNKNOWN ? step.number : step.aligned,
			.index = i,
			.cause = main_cause(&blame, clear_ns),
			.excess_ns = blame.excess_ns,
			.own_ns = own_excess_ns(rank, &blame),
			.job_ns = usual->total_ns,
			.steps = usual->steps,
			.stands_out = excess_ns >= clear_ns,
		};
	}
	step_baseline_free(baseline);
}

static bool is_own_fault(const struct slow_step *step)
{
	return step->own_ns >= step->excess_ns / 2 ||
	       (step->cause == CAUSE_THROTTLING && step->own_ns > 0);
}

/* By step; within one, the likeliest culprit first. */
static int compare_steps(const void *left, const void *right)
{
	const struct slow_step *a = left, *b = right;

	if (a->number != b->number)
		return a->number < b->number ? -1 : 1;
	if (is_own_fault(a) != is_own_fault(b))
		return is_own_fault(a) ? -1 : 1;
	if (a->own_ns != b->own_ns)
		return a->own_ns > b->own_ns ? -1 : 1;
	return (a->rank->index > b->rank->index) - (a->rank->index < b->rank->index);
}

/* Whether the ranks that only waited in `waiting` did so for the culprit of `cause`. */
static bool follows_from(const struct slow_step *waiting, const struct slow_step *cause)
{
	return !waiting->culprits && cause->culprits &&
	       (uint64_t)MAX(waiting->number, cause->number) -
			       (uint64_t)MIN(waiting->number, cause->number) ==
		       1 &&
	       cause->excess_ns >= waiting->excess_ns / 2 && cause->rank != waiting->rank;
}

static void merge_ranks(struct slow_steps *slow)
{
	size_t kept = 0;

	for (size_t i = 0; i < slow->count; i++) {
		struct slow_step each = slow->items[i];

		if (!kept || slow->items[kept - 1].number != each.number)
			slow->items[kept++] = each;

		struct slow_step *step = &slow->items[kept - 1];

		step->stands_out |= each.stands_out;
		if (is_own_fault(&each) && each.own_ns >= step->own_ns / 2)
			step->culprits++;
		else
			step->waiters++;
	}
	slow->count = kept;
}

/*
 * A delay after a step's last collective reaches the other ranks in their next step, and an
 * alignment by the clock may be one step off either way.
 */
static void merge_neighbours(struct slow_steps *slow)
{
	size_t kept = 0;

	for (size_t i = 0; i < slow->count; i++) {
		struct slow_step *each = &slow->items[i], *cause = NULL;

		if (kept && follows_from(each, &slow->items[kept - 1]))
			cause = &slow->items[kept - 1];
		else if (i + 1 < slow->count && follows_from(each, each + 1))
			cause = each + 1;
		if (cause) {
			cause->waiters = MAX(cause->waiters, each->waiters);
			cause->stands_out |= each->stands_out;
		} else {
			slow->items[kept++] = *each;
		}
	}
	slow->count = kept;
}

struct slow_steps slow_steps_of(const struct totals *totals, const struct cluster_job *job,
				const struct cluster_rank *alone)
{
	struct slow_steps slow = { 0 };

	if (alone)
		add_rank(&slow, totals, alone);
	for (size_t i = 0; !alone && i < job->rank_count; i++)
		if (rank_is_aligned(job->ranks[i]))
			add_rank(&slow, totals, job->ranks[i]);
	if (slow.count)
		qsort(slow.items, slow.count, sizeof(*slow.items), compare_steps);
	merge_ranks(&slow);
	merge_neighbours(&slow);
	return slow;
}
