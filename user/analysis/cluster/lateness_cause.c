/* Sets a straggler's step counters and source lines against those of punctual ranks. */
#include "analysis/cluster/lateness_cause.h"

#include <string.h>

#include "analysis/cluster/arrivals.h"
#include "analysis/cluster/lateness_waits.h"
#include "model/alloc.h"

#define PEER_LIMIT 16
#define STEP_LIMIT 500
/* A count explains a delay only if each extra event need take no longer than this. */
#define LONGEST_FAULT_NS 50e3
#define LONGEST_CALL_NS 1e6

/* clang-format off */
const enum column_id lateness_counters[] = {
	COL_DURATION_NS, COL_DATA_LOADING_NS, COL_FORWARD_NS, COL_BACKWARD_NS, COL_OPTIMIZER_NS,
	COL_COMMUNICATION_NS, COL_DEVICE_WAIT_NS, COL_OTHER_NS, COL_ON_CPU_NS,
	COL_WAITING_FOR_CPU_NS, COL_BLOCKED_NS, COL_FAULTS, COL_IOCTLS, COL_LAUNCHES, COL_TOKENS,
	COL_DEVICE_COMPUTE_NS, COL_DEVICE_COMMUNICATION_NS, COL_DEVICE_IDLE_NS,
};
/* clang-format on */
const size_t lateness_counter_count = ARRAY_SIZE(lateness_counters);

struct inquiry {
	const struct lateness *lateness;
	const struct verdict *verdict;
	size_t place;
	const struct cluster_rank *rank, *peers[PEER_LIMIT];
	size_t peer_count;
	int64_t steps[STEP_LIMIT]; /* aligned */
	size_t step_count;
	double delay_ns; /* in each of them */
};

static void choose_peers(struct inquiry *inquiry, const struct verdict *verdicts)
{
	const struct cluster_group *group = inquiry->lateness->origins[inquiry->place].group;
	size_t stride = group->member_count / PEER_LIMIT + 1, punctual = 0;

	for (size_t i = 0; i < group->member_count && inquiry->peer_count < PEER_LIMIT; i++) {
		const struct cluster_rank *rank = group->members[i]->rank;

		if (!verdicts[lateness_place(inquiry->lateness, rank)].is_straggler &&
		    punctual++ % stride == 0)
			inquiry->peers[inquiry->peer_count++] = rank;
	}
}

static double busy_ns(const struct inquiry *inquiry, size_t column)
{
	const struct lateness *lateness = inquiry->lateness;
	const float *waits = lateness_waits(lateness, lateness->origins[inquiry->place].basis);
	struct cluster_step step;

	if (!cluster_step_find(inquiry->rank, lateness->first_step + (int64_t)column, &step))
		return NAN;
	return (double)step.duration_ns - waits[lateness_cell(lateness, inquiry->place, column)];
}

/* A delay after a step's last collective shows in the next step. */
static void choose_late_steps(struct inquiry *inquiry)
{
	const struct lateness *lateness = inquiry->lateness;
	size_t stride = inquiry->verdict->late / STEP_LIMIT + 1, seen = 0;

	inquiry->delay_ns = inquiry->verdict->late_ns / (double)inquiry->verdict->late;
	for (size_t column = 0; column < lateness->columns; column++) {
		double late = lateness->late_ns[lateness_cell(lateness, inquiry->place, column)];

		if (isnan(late) || late < inquiry->verdict->level_ns || seen++ % stride)
			continue;

		bool began_before = column && busy_ns(inquiry, column - 1) >
						      busy_ns(inquiry, column) + late / 2;

		inquiry->steps[inquiry->step_count++] =
			lateness->first_step + (int64_t)column - began_before;
	}
}

/* Where the columns are periods, summarised rows from all of the time serve. */
static void choose_any_steps(struct inquiry *inquiry)
{
	size_t stride = inquiry->rank->step_count / STEP_LIMIT + 1;
	double steps = 0, duration_ns = 0;
	struct cluster_step step;

	for (size_t i = 0; cluster_step_at(inquiry->rank, i, &step); i += stride) {
		inquiry->steps[inquiry->step_count++] = step.aligned;
		steps += (double)step.steps;
		duration_ns += (double)step.duration_ns;
	}
	inquiry->delay_ns = inquiry->verdict->late_ns / inquiry->verdict->compared_ns *
			    duration_ns / fmax(steps, 1);
}

/* By the place in lateness_counters. */
static void take_means(const struct inquiry *inquiry, const struct cluster_rank *rank,
		       double *means)
{
	double sums[ARRAY_SIZE(lateness_counters)] = { 0 }, steps[ARRAY_SIZE(sums)] = { 0 };
	struct cluster_step step;

	for (size_t i = 0; i < inquiry->step_count; i++) {
		if (!cluster_step_find(rank, inquiry->steps[i], &step) || step.is_partial)
			continue;
		for (size_t counter = 0; counter < ARRAY_SIZE(sums); counter++) {
			enum column_id column = lateness_counters[counter];
			int64_t value = column == COL_DURATION_NS
						? step.duration_ns
						: cluster_step_counter(&step, column);

			if (value >= 0 && (column != COL_LAUNCHES || !step.is_estimated)) {
				sums[counter] += (double)value;
				steps[counter] += (double)step.steps;
			}
		}
	}
	for (size_t counter = 0; counter < ARRAY_SIZE(sums); counter++)
		means[counter] = steps[counter] > 0 ? sums[counter] / steps[counter] : NAN;
}

static void contrast_counters(struct lateness_cause *cause, const struct inquiry *inquiry)
{
	double own[ARRAY_SIZE(lateness_counters)], means[PEER_LIMIT][ARRAY_SIZE(own)];

	take_means(inquiry, inquiry->rank, own);
	for (size_t i = 0; i < inquiry->peer_count; i++)
		take_means(inquiry, inquiry->peers[i], means[i]);
	for (size_t counter = 0; counter < ARRAY_SIZE(own); counter++) {
		double known[PEER_LIMIT];
		size_t count = 0;

		for (size_t i = 0; i < inquiry->peer_count; i++)
			if (!isnan(means[i][counter]))
				known[count++] = means[i][counter];
		cause->counters[lateness_counters[counter]] =
			(struct contrast){ own[counter], count ? reals_median(known, count) : NAN };
	}
}

static double more(const struct lateness_cause *cause, enum column_id column)
{
	return cause->counters[column].own - cause->counters[column].peers;
}

/*
 * The peers spent the delay waiting, in a state that their rows do not give. A state has the delay
 * if it has more than the peers even so, or if no other has room for it. MPI is known to wait by
 * spinning.
 */
static enum lateness_state state_of(const struct lateness_cause *cause,
				    const struct inquiry *inquiry)
{
	static const enum column_id columns_of[LATE_UNKNOWN] = { COL_ON_CPU_NS,
								 COL_WAITING_FOR_CPU_NS,
								 COL_BLOCKED_NS };
	const struct lateness_origin *origin = &inquiry->lateness->origins[inquiry->place];
	bool spins = origin->basis == LATENESS_BLOCKING && !lateness_calls_overlap(origin->group);
	enum lateness_state ahead = 0, roomy = LATE_UNKNOWN;
	double half = inquiry->delay_ns / 2;
	size_t candidates = 0;

	for (enum lateness_state state = 0; state < LATE_UNKNOWN; state++) {
		double own = cause->counters[columns_of[state]].own;

		if (isnan(more(cause, columns_of[state])))
			return LATE_UNKNOWN;
		if (more(cause, columns_of[state]) > more(cause, columns_of[ahead]))
			ahead = state;
		if (own < half || more(cause, columns_of[state]) < -half ||
		    (spins && state == LATE_BLOCKED))
			continue;
		roomy = state;
		candidates++;
	}
	if (more(cause, columns_of[ahead]) >= half)
		return ahead;
	/* A run queue that all ranks wait in is not what sets this one apart. */
	return candidates == 1 && roomy != LATE_WAITING_FOR_CPU ? roomy : LATE_UNKNOWN;
}

static enum column_id phase_of(const struct lateness_cause *cause, double delay_ns)
{
	static const enum column_id phases[] = { COL_DATA_LOADING_NS, COL_FORWARD_NS,
						 COL_BACKWARD_NS, COL_OPTIMIZER_NS };
	enum column_id longest = COL_COUNT;
	double most = delay_ns / 2;

	for (size_t i = 0; i < ARRAY_SIZE(phases); i++) {
		if (more(cause, phases[i]) >= most) {
			longest = phases[i];
			most = more(cause, longest);
		}
	}
	return longest;
}

static bool stands_out(const struct lateness_cause *cause, enum column_id column, double ratio,
		       double least)
{
	return cause->counters[column].own >= ratio * cause->counters[column].peers &&
	       more(cause, column) >= fmax(least, 1);
}

struct line_share {
	const struct site_frame *line;
	double share; /* of the time: the straggler's, less the mean peer's */
};

static int compare_lines(const void *left, const void *right)
{
	return site_frame_compare(((const struct line_share *)left)->line,
				  ((const struct line_share *)right)->line);
}

static double weight_of(const struct inquiry *inquiry, const struct sample_key *key)
{
	for (size_t i = 0; key->recording && i <= inquiry->peer_count; i++) {
		const struct cluster_rank *rank = i ? inquiry->peers[i - 1] : inquiry->rank;

		if (rank->key == key->key && !strcmp(rank->recording, key->recording))
			return (i ? -1 / (double)inquiry->peer_count : 1) /
			       fmax(time_after_ns(rank->recording_end_ns, rank->recording_start_ns),
				    1);
	}
	return 0;
}

/* Takes a line whose share is above `*best`. */
static void find_line(struct lateness_cause *cause, const struct inquiry *inquiry,
		      const struct profile *profile, enum measure_id measure, double *best)
{
	struct line_share *shares = alloc_zeroed(profile->samples.count + 1, sizeof(*shares));
	size_t count = 0;
	double sum = 0;

	for (const struct interned *item = profile->samples.items; item; item = item->hh.next) {
		const struct sample_key *key = (const struct sample_key *)item->key;
		double amount = (double)((const struct figures *)item->value)->values[measure];
		double share = amount * weight_of(inquiry, key);

		if (share != 0 && site_of(key->ref))
			shares[count++] =
				(struct line_share){ site_label(site_of(key->ref)), share };
	}
	qsort(shares, count, sizeof(*shares), compare_lines);
	for (size_t i = 0; i < count; i++) {
		sum += shares[i].share;
		if (shares[i + 1].line == shares[i].line)
			continue;
		if (sum > *best) {
			*best = sum;
			cause->line = shares[i].line;
			cause->line_measure = measure;
		}
		sum = 0;
	}
	free(shares);
}

void lateness_explain(struct lateness_cause *cause, const struct totals *totals,
		      const struct lateness *lateness, const struct verdict *verdicts, size_t rank)
{
	struct inquiry inquiry = { .lateness = lateness,
				   .verdict = &verdicts[rank],
				   .place = rank,
				   .rank = lateness->job->ranks[rank] };
	const struct cluster_rank *late = inquiry.rank;
	/* A line must account for a tenth of the lateness. */
	double share = verdicts[rank].late_ns / 10 /
		       fmax(time_after_ns(late->recording_end_ns, late->recording_start_ns), 1);

	*cause = (struct lateness_cause){ 0 };
	cause->has_profile = figures_have(&totals->profile.total, MEASURE_CPU) ||
			     figures_have(&totals->profile.total, MEASURE_BLOCKED);
	choose_peers(&inquiry, verdicts);
	if (lateness->is_by_step)
		choose_late_steps(&inquiry);
	else
		choose_any_steps(&inquiry);
	contrast_counters(cause, &inquiry);
	cause->state = state_of(cause, &inquiry);
	cause->phase = phase_of(cause, inquiry.delay_ns);
	cause->is_faulting = stands_out(cause, COL_FAULTS, 3, inquiry.delay_ns / LONGEST_FAULT_NS);
	cause->has_more_ioctls =
		stands_out(cause, COL_IOCTLS, 2, inquiry.delay_ns / LONGEST_CALL_NS);
	cause->has_more_launches =
		stands_out(cause, COL_LAUNCHES, 1.2, inquiry.delay_ns / LONGEST_CALL_NS);
	cause->has_more_tokens = stands_out(cause, COL_TOKENS, 1.1, 1);
	cause->is_device_slow = more(cause, COL_DEVICE_COMPUTE_NS) >= inquiry.delay_ns / 2;
	if (cause->is_device_slow) {
		cause->state = LATE_UNKNOWN;
		cause->phase = COL_COUNT;
		cause->is_faulting = cause->has_more_ioctls = false;
		return;
	}
	if (inquiry.peer_count && cause->state != LATE_BLOCKED)
		find_line(cause, &inquiry, &totals->profile, MEASURE_CPU, &share);
	if (inquiry.peer_count && cause->state >= LATE_BLOCKED)
		find_line(cause, &inquiry, &totals->profile, MEASURE_BLOCKED, &share);
}
