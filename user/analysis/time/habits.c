/* Runs a rule about every step of a rank, so that a job gets one finding, for its worst rank. */
#include "analysis/time/habits.h"

#include <math.h>
#include <stdlib.h>

#include "analysis/time/gpu_history.h"

#define FEWEST_ROWS 3

double habit_host_ns(const struct habit_case *subject)
{
	const struct usual_step *usual = &subject->usual;

	return subject->duration_ns - usual_or_0(usual, COL_DEVICE_WAIT_NS) -
	       usual_or_0(usual, COL_COMMUNICATION_NS) - usual_or_0(usual, COL_DATA_LOADING_NS);
}

double habit_probes_ns(const struct habit_case *subject)
{
	struct context_calls top;
	struct context_calls all = context_calls(subject->totals, subject->rank, KIND_LAUNCH, &top);

	if (subject->usual.is_estimated)
		return 0;
	return usual_or_0(&subject->usual, COL_LAUNCHES) * PROBE_HIT_NS *
	       (all.timed > all.calls / 2 ? 2 : 1);
}

/* Negative without the fault. No step can gain more than the time for which its GPU is idle. */
static double judge(const struct habit *habit, struct habit_case *subject)
{
	usual_step_of(&subject->usual, subject->rank, USUAL_OF_ALL_ROWS);
	subject->duration_ns = subject->usual.values[COL_DURATION_NS];
	subject->utilization = gpu_history_utilization(context_gpu(subject->totals, subject->rank));
	subject->idle_ns = subject->usual.values[COL_DEVICE_IDLE_NS];

	double covered_ns = subject->idle_ns + subject->usual.values[COL_DEVICE_BUSY_NS];

	if (covered_ns > 0)
		subject->utilization = 1 - subject->idle_ns / covered_ns;
	else
		subject->idle_ns = NAN;
	if (subject->usual.rows < FEWEST_ROWS || subject->usual.steps < HABIT_FEWEST_STEPS ||
	    subject->utilization >= BUSY_GPU)
		return -1;
	return fmin(habit->loss_ns(subject), subject->duration_ns * (1 - subject->utilization));
}

static void report(const struct habit *habit, const struct habit_case *worst, double loss_ns,
		   size_t ranks, struct findings *findings)
{
	struct finding *finding = findings_add(findings, habit->rule);
	struct context_line line = context_heaviest_line(worst->totals, worst->rank);
	char *who = tell_rank(worst->totals, worst->rank);

	finding->cost_ns = tell_whole(fmin(loss_ns * worst->usual.steps, worst->usual.total_ns));
	finding->details = tell_rank_details(worst->rank);
	tell_detail(finding->details, "ranks", (double)ranks);
	tell_detail(finding->details, "steps", worst->usual.steps);
	tell_detail(finding->details, "median_ns", worst->duration_ns);
	habit->describe(worst, who, finding);
	if (!isnan(worst->idle_ns)) {
		sentence_add(&finding->evidence, "Its device was measured idle for %s a step.",
			     tell_time(worst->idle_ns).text);
		tell_detail(finding->details, "device_idle_ns", worst->idle_ns);
	} else if (!isnan(worst->utilization)) {
		sentence_add(&finding->evidence, "Its GPU was busy %.0f%% of the time.",
			     100 * worst->utilization);
		json_object_set_new(finding->details, "gpu_utilization",
				    json_real(worst->utilization));
	}
	if (worst->rank->job->rank_count > 1)
		sentence_add(&finding->evidence, "Ranks that show this: %zu of %zu.", ranks,
			     worst->rank->job->rank_count);
	line.ns /= worst->usual.steps;
	tell_line(finding, worst->totals, worst->rank, "The heaviest line of a step is", line);
	if (ranks == 1 && habit->phase)
		tell_overlap(findings, finding, habit->phase);
	free(who);
}

static void check_job(const struct habit *habit, const struct totals *totals,
		      const struct cluster_job *job, struct findings *findings)
{
	struct habit_case subject = { .totals = totals }, worst = { 0 };
	double worst_ns = -1;
	size_t ranks = 0;

	for (size_t i = 0; i < job->rank_count; i++) {
		subject.rank = job->ranks[i];

		double loss_ns = judge(habit, &subject);

		ranks += loss_ns >= 0;
		if (loss_ns >= 0 && loss_ns > worst_ns) {
			worst_ns = loss_ns;
			worst = subject;
		}
	}
	if (worst.rank)
		report(habit, &worst, worst_ns, ranks, findings);
}

void habit_check(const struct habit *habit, const struct totals *totals, struct findings *findings)
{
	size_t first = findings->count;

	for (size_t i = 0; i < cluster_job_count(totals->cluster); i++) {
		check_job(habit, totals, cluster_job(totals->cluster, i), findings);
		tell_only_dearest(findings, first);
	}
}
