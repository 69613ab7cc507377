/* The rule slow_step: steps far above the median, with one finding for each cause in a job. */
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "analysis/cluster/numbers.h"
#include "analysis/heap_totals.h"
#include "analysis/time/slow_steps.h"
#include "analysis/time/telling.h"
#include "model/alloc.h"
#include "model/text.h"

#define LISTED_STEPS 32
#define FEWEST_PERIODS 3
/* Slow steps matter if they take this share of the time, or if one is a stall. */
#define LEAST_SHARE 0.01
#define STALL_NS 1e9
/* A busy machine takes the CPU away for this many times slow_step.time as a matter of course. */
#define JITTER_FACTOR 5

/* The slow steps of one cause. */
struct series {
	const struct totals *totals;
	const struct slow_step *worst;
	struct numbers numbers;
	double excess_ns;
	int64_t period; /* 0 where there is none; 1 for steps in a row */
	bool has_one_rank;
};

static const char *const advice[] = {
	[CAUSE_DATA_LOADING] =
		"Keep batches ready ahead of the step: raise DataLoader's num_workers or "
		"prefetch_factor, and set persistent_workers if this comes at each epoch's start.",
	[CAUSE_COLLECTIVE] =
		"No recorded rank was late by itself. Record every rank, and the ports with "
		"-s +rdma or +fabric, to tell a late rank from a slow network.",
	[CAUSE_SYNCHRONISATION] =
		"The device took longer, or waited for another rank's. Look for larger inputs in "
		"these steps and for another process on the GPU; -s +gpu shows throttling.",
	[CAUSE_THROTTLING] = "Check that GPU's cooling and power limit, or move the job off it.",
	[CAUSE_IOCTL] = "Take the driver call out of the loop: allocate and register device memory "
			"once, and reuse it.",
	[CAUSE_CPU_WAIT] = "Give the process CPUs of its own: pin it, run fewer threads or workers "
			   "beside it, or raise its cgroup's CPU limit.",
	[CAUSE_FAULTS] = "Allocate and touch that memory once, before the loop, and reuse it; or "
			 "use huge pages for it.",
	[CAUSE_ASLEEP] = "Move what it waits for (a checkpoint, a log, a lock) to another thread, "
			 "or do it less often.",
	[CAUSE_COMPUTING] = "Move the extra work (garbage collection, evaluation, compilation) out "
			    "of the loop, or do it less often.",
	[CAUSE_UNEXPLAINED] = "Record with the default sources and -s +cpu, and mark the parts of "
			      "the step with --range.",
};

/* The gap that three quarters of the steps keep, or 0. */
static int64_t period_of(const struct numbers *numbers)
{
	struct numbers gaps = { 0 };
	size_t times = 0;
	int64_t gap;

	for (size_t i = 1; i < numbers->count; i++)
		if (!__builtin_sub_overflow(numbers->items[i], numbers->items[i - 1], &gap))
			numbers_add(&gaps, gap);
	gap = gaps.count >= FEWEST_PERIODS ? numbers_mode(&gaps, &times) : 0;
	if (4 * times < 3 * gaps.count || times < FEWEST_PERIODS)
		gap = 0;
	numbers_clear(&gaps);
	return gap;
}

/* Where durations scatter, one stall may stand out and its like only nearly. They count too. */
static void gather(struct series *series, const struct slow_steps *slow, enum step_cause cause,
		   double least_ns)
{
	int64_t most_ns = 0;

	for (size_t i = 0; i < slow->count; i++)
		if (slow->items[i].cause == cause && slow->items[i].stands_out)
			most_ns = MAX(most_ns, slow->items[i].excess_ns);
	series->has_one_rank = true;
	for (size_t i = 0; most_ns && i < slow->count; i++) {
		const struct slow_step *step = &slow->items[i];

		if (step->cause != cause || (double)step->excess_ns < least_ns ||
		    (!step->stands_out && step->excess_ns < most_ns / 2))
			continue;
		series->has_one_rank &= step->culprits == 1 &&
					(!series->worst || series->worst->rank == step->rank);
		if (!series->worst || step->excess_ns > series->worst->excess_ns)
			series->worst = step;
		numbers_add(&series->numbers, step->number);
		series->excess_ns += (double)step->excess_ns;
	}
	series->period = period_of(&series->numbers);
}

/* A small stall by chance must not hide the period of large ones. */
static struct series series_of(const struct totals *totals, const struct slow_steps *slow,
			       enum step_cause cause)
{
	struct series all = { .totals = totals }, large = all;

	gather(&all, slow, cause, 0);
	if (!all.worst || all.period)
		return all;
	gather(&large, slow, cause,
	       MIN((double)all.worst->excess_ns / 2,
		   totals->thresholds.values[THRESHOLD_SLOW_STEP_TIME]));
	numbers_clear(large.period > 1 ? &all.numbers : &large.numbers);
	return large.period > 1 ? large : all;
}

static bool matters(const struct series *series)
{
	const struct slow_step *worst = series->worst;
	double least_ns = series->totals->thresholds.values[THRESHOLD_SLOW_STEP_TIME];
	bool may_be_jitter = worst->cause == CAUSE_CPU_WAIT || worst->cause == CAUSE_COLLECTIVE ||
			     worst->cause == CAUSE_UNEXPLAINED;

	if (may_be_jitter)
		least_ns *= JITTER_FACTOR;
	if ((double)worst->excess_ns < least_ns && (series->period < 2 || may_be_jitter))
		return false;
	return series->excess_ns >= LEAST_SHARE * worst->job_ns ||
	       (double)worst->excess_ns >= STALL_NS;
}

static char *summarise(const struct series *series, const char *who)
{
	const struct slow_step *worst = series->worst;
	const struct numbers *numbers = &series->numbers;
	bool names_rank = series->has_one_rank || worst->rank->job->rank_count == 1;
	char *text = NULL;

	if (numbers->count == 1)
		sentence_add(&text, "Step %lld", (long long)worst->number);
	else if (series->period > 1)
		sentence_add(&text, "One step in every %lld", (long long)series->period);
	else
		sentence_add(&text, "%zu steps", numbers->count);
	if (names_rank)
		sentence_add(&text, "of %s", who);
	else
		sentence_add(&text, "of a job of %zu ranks", worst->rank->job->rank_count);
	sentence_add(&text, "took %s%s longer than the median, %s",
		     numbers->count > 1 ? "up to " : "", words_duration(worst->excess_ns).text,
		     worst->cause == CAUSE_UNEXPLAINED ? "for no recorded reason"
						       : step_cause_words(worst->cause));
	return text;
}

static void tell_shares(struct finding *finding, const struct step_blame *blame)
{
	json_t *causes = json_array();

	for (size_t i = 0; i < blame->share_count; i++) {
		const struct step_share *share = &blame->shares[i];

		json_array_append_new(causes, json_pack("{ss sI sb}", "cause",
							step_cause_name(share->cause), "ns",
							(json_int_t)share->ns, "estimated",
							share->is_estimate));
		if (share->ns >= blame->excess_ns / 100)
			sentence_add(
				&finding->evidence, "%s %s,",
				words_about(share->is_estimate, words_duration(share->ns)).text,
				step_cause_words(share->cause));
	}
	sentence_add(&finding->evidence, "%s unexplained.",
		     words_duration(blame->unexplained_ns).text);
	json_object_set_new(finding->details, "causes", causes);
	tell_detail(finding->details, "unexplained_ns", (double)blame->unexplained_ns);
}

static void tell_counts(struct finding *finding, const struct usual_step *usual,
			const struct cluster_step *step, bool heap_is_sampled)
{
	static const enum column_id counts[] = { COL_FAULTS, COL_IOCTLS, COL_LAUNCHES,
						 COL_COLLECTIVES, COL_ALLOCATIONS };

	for (size_t i = 0; i < ARRAY_SIZE(counts); i++) {
		int64_t count = cluster_step_counter(step, counts[i]);

		/* An estimate from a few samples may well be twice the usual one. */
		if (counts[i] == COL_ALLOCATIONS && heap_is_sampled)
			continue;
		if ((double)count >= 2 * usual->values[counts[i]] + 100)
			sentence_add(&finding->evidence, "It had %s %s, against %s.",
				     words_count(count).text, columns[counts[i]].name,
				     words_count(tell_whole(usual->values[counts[i]])).text);
	}
}

static void tell_call(struct finding *finding, const struct series *series,
		      const struct cluster_step *step, enum kind_id kind)
{
	const struct slow_step *worst = series->worst;
	struct context_calls call = context_long_call(series->totals, worst->rank, step, kind,
						      (double)worst->excess_ns / 2, worst->steps);

	if (!call.name)
		return;
	sentence_add(&finding->evidence, "At about that time, the %s %s took %s.", kinds[kind].name,
		     call.name, tell_time(call.ns).text);
	json_object_set_new(finding->details, kinds[kind].name, text_to_json(call.name));
}

static void tell_throttling(struct finding *finding, const struct series *series,
			    const struct throttling *throttling)
{
	const struct gpu_history *gpu = context_gpu(series->totals, series->worst->rank);

	if (throttling)
		sentence_add(&finding->evidence,
			     "%s ran at %.0f MHz (%s), against a mean of %.0f MHz.", gpu->device,
			     throttling->clock_hz / 1e6, throttling->reasons,
			     gpu_history_clock_hz(gpu) / 1e6);
}

static void tell_series(struct finding *finding, const struct series *series)
{
	const struct slow_step *worst = series->worst;
	const struct numbers *numbers = &series->numbers;
	json_t *list = json_array();

	if (worst->culprits > 1)
		sentence_add(&finding->evidence, "%zu ranks were slow by themselves in it.",
			     worst->culprits);
	if (worst->culprits && worst->waiters)
		sentence_add(&finding->evidence, "Ranks that it held up: %zu.", worst->waiters);
	else if (worst->waiters > 1)
		sentence_add(&finding->evidence, "All %zu slow ranks only waited.", worst->waiters);
	if (numbers->count > 1)
		sentence_add(&finding->evidence,
			     "The %zu slow steps, from %lld to %lld%s, lost %s in all.",
			     numbers->count, (long long)numbers->items[0],
			     (long long)numbers->items[numbers->count - 1],
			     series->period == 1 ? " and mostly in a row" : "",
			     tell_time(series->excess_ns).text);
	for (size_t i = 0; i < numbers->count && i < LISTED_STEPS; i++)
		json_array_append_new(list, json_integer(numbers->items[i]));
	json_object_set_new(finding->details, "slow_steps", list);
	tell_detail(finding->details, "slow_step_count", (double)numbers->count);
	tell_detail(finding->details, "period", series->period > 1 ? (double)series->period : NAN);
	tell_detail(finding->details, "slow_ranks", (double)worst->culprits);
	tell_detail(finding->details, "waiting_ranks", (double)worst->waiters);
}

static void tell_worst(struct finding *finding, const struct series *series, const char *who,
		       const struct step_baseline *baseline)
{
	const struct slow_step *worst = series->worst;
	struct cluster_step step;
	struct step_blame blame;

	if (!cluster_step_at(worst->rank, worst->index, &step) ||
	    !step_blame(baseline, &step, &blame))
		return;
	json_object_set_new(finding->details, "step", json_integer(worst->number));
	json_object_set_new(finding->details, "own_step", json_integer(step.number));
	tell_detail(finding->details, "duration_ns", (double)step.duration_ns);
	tell_detail(finding->details, "median_ns", (double)blame.median_ns);
	tell_detail(finding->details, "excess_ns", (double)blame.excess_ns);
	sentence_add(&finding->evidence,
		     "Step %lld of %s took %s against a median of %s. Of the excess:",
		     (long long)worst->number, who, words_duration(step.duration_ns).text,
		     words_duration(blame.median_ns).text);
	tell_shares(finding, &blame);
	if (!step.number)
		sentence_add(&finding->evidence,
			     "It is the first step recorded, and may be a warm-up.");
	tell_counts(finding, step_baseline_usual(baseline), &step,
		    heap_totals_of(series->totals).sites_are_sampled);
	tell_throttling(finding, series, blame.throttling);
	if (worst->cause == CAUSE_IOCTL || worst->cause == CAUSE_SYNCHRONISATION)
		tell_call(finding, series, &step, KIND_IOCTL);
	tell_call(finding, series, &step, KIND_RANGE);
	tell_series(finding, series);

	struct context_line line =
		context_line_of_step(series->totals, worst->rank, &step, worst->steps);

	if (line.ns < (double)blame.excess_ns / 4)
		line.frame = NULL;
	if (worst->cause != CAUSE_CPU_WAIT)
		tell_line(finding, series->totals, worst->rank, "The line that grew most is", line);
}

static void report(struct findings *findings, const struct series *series)
{
	const struct slow_step *worst = series->worst;
	struct step_baseline *baseline = step_baseline_new(series->totals, worst->rank);
	struct finding *finding = findings_add(findings, "slow_step");
	char *who = tell_rank(series->totals, worst->rank);

	finding->summary = summarise(series, who);
	finding->advice = alloc_string(worst->cause == CAUSE_COLLECTIVE && series->totals->selection
					       ? "Report without the filters: a rank that they "
						 "left out may have been late."
					       : advice[worst->cause]);
	finding->cost_ns = tell_whole(series->excess_ns);
	finding->details = tell_rank_details(worst->rank);
	json_object_set_new(finding->details, "cause",
			    json_string(worst->cause == CAUSE_UNEXPLAINED
						? "unexplained"
						: step_cause_name(worst->cause)));
	tell_worst(finding, series, who, baseline);
	if (series->has_one_rank)
		tell_overlap(findings, finding, NULL);
	step_baseline_free(baseline);
	free(who);
}

static void check(const struct totals *totals, const struct cluster_job *job,
		  const struct cluster_rank *alone, struct findings *findings)
{
	struct slow_steps slow = slow_steps_of(totals, job, alone);

	for (enum step_cause cause = 0; cause <= CAUSE_UNEXPLAINED; cause++) {
		struct series series = series_of(totals, &slow, cause);

		if (series.worst && matters(&series))
			report(findings, &series);
		numbers_clear(&series.numbers);
	}
	free(slow.items);
}

void rule_slow_step(const struct totals *totals, struct findings *findings)
{
	size_t first = findings->count;

	for (size_t i = 0; i < cluster_job_count(totals->cluster); i++) {
		const struct cluster_job *job = cluster_job(totals->cluster, i);

		check(totals, job, NULL, findings);
		for (size_t rank = 0; rank < job->rank_count; rank++)
			if (!rank_is_aligned(job->ranks[rank]))
				check(totals, job, job->ranks[rank], findings);
		tell_only_dearest(findings, first);
	}
}
