/* The rule launch_bound: the host issues many short launches, and the device keeps up with it. */
#include <math.h>

#include "analysis/time/habits.h"
#include "model/text.h"

#define MOST_WAITING 0.10
#define LEAST_ISSUING 0.5
#define LEAST_IDLE 0.10

/* The host's own time in a step: not on a run queue, and not in stepscope's probes. */
static double issuing_ns(const struct habit_case *subject)
{
	return habit_host_ns(subject) - usual_or_0(&subject->usual, COL_WAITING_FOR_CPU_NS) -
	       habit_probes_ns(subject);
}

/* Without phases, the wait is known only for a process that made no call that can wait. */
static bool wait_is_known(const struct habit_case *subject)
{
	struct context_calls top;

	return !isnan(subject->usual.values[COL_DEVICE_WAIT_NS]) ||
	       (!context_calls(subject->totals, subject->rank, KIND_SYNC, &top).calls &&
		!context_calls(subject->totals, subject->rank, KIND_COPY, &top).calls);
}

/* The device's idle time that the host's other doings do not explain. */
static double starved_ns(const struct habit_case *subject, double own_ns)
{
	double idle_ns = subject->idle_ns - (subject->duration_ns - own_ns) +
			 usual_or_0(&subject->usual, COL_DEVICE_WAIT_NS);

	return idle_ns >= LEAST_IDLE * subject->duration_ns ? idle_ns : -1;
}

static double loss_ns(const struct habit_case *subject)
{
	const double *limits = subject->totals->thresholds.values;
	const struct usual_step *usual = &subject->usual;
	double launches = usual_or_0(usual, COL_LAUNCHES), own_ns = issuing_ns(subject);
	double step_ns = subject->duration_ns - usual_or_0(usual, COL_WAITING_FOR_CPU_NS);
	struct context_calls top;

	/* A function of --launch need have no device behind it. */
	if (launches < fmax(limits[THRESHOLD_LAUNCH_BOUND], 1) ||
	    (isnan(subject->idle_ns) && !wait_is_known(subject)) ||
	    !context_calls(subject->totals, subject->rank, KIND_LAUNCH, &top).calls)
		return -1;
	if (usual_or_0(usual, COL_DEVICE_WAIT_NS) > MOST_WAITING * step_ns ||
	    usual_or_0(usual, COL_BLOCKED_NS) > (1 - LEAST_ISSUING) * step_ns ||
	    own_ns < LEAST_ISSUING * step_ns ||
	    own_ns > launches * limits[THRESHOLD_LAUNCH_BOUND_PACE])
		return -1;
	if (!isnan(subject->idle_ns))
		return starved_ns(subject, own_ns);
	if (isnan(subject->utilization))
		return 0;
	return fmax(own_ns - subject->utilization * subject->duration_ns, 0);
}

static void describe(const struct habit_case *subject, const char *who, struct finding *finding)
{
	const struct usual_step *usual = &subject->usual;
	double launches = usual->values[COL_LAUNCHES], probes_ns = habit_probes_ns(subject);
	double wait_ns = usual_or_0(usual, COL_DEVICE_WAIT_NS);
	struct context_calls top;
	struct context_calls all = context_calls(subject->totals, subject->rank, KIND_LAUNCH, &top);

	sentence_add(&finding->summary, "%s issues %s launches a step, one every ~%s, and %s", who,
		     words_about(usual->is_estimated, words_count(tell_whole(launches))).text,
		     tell_time(issuing_ns(subject) / launches).text,
		     isnan(subject->idle_ns) ? "hardly waits for the device"
					     : "its device waits for them");
	if (wait_is_known(subject))
		sentence_add(
			&finding->evidence,
			"The median step takes %s, of which %s is spent waiting for the device.",
			tell_time(subject->duration_ns).text, tell_time(wait_ns).text);
	else
		sentence_add(&finding->evidence, "The median step takes %s.",
			     tell_time(subject->duration_ns).text);
	if (probes_ns > 0)
		sentence_add(&finding->evidence,
			     "The pace leaves out ~%s a step for stepscope's probes.",
			     tell_time(probes_ns).text);
	if (*top.name)
		sentence_add(&finding->evidence,
			     "The most frequent is %s, with %s of the launches.", top.name,
			     tell_share(top.calls, all.calls).text);
	if (isnan(subject->utilization))
		sentence_add(&finding->evidence, "These are host times, and a full launch queue "
						 "looks the same; -s +gpu would "
						 "tell how idle the device is.");
	sentence_add(
		&finding->advice,
		"Launch less often: capture the step in a graph (CUDA or HIP graphs, torch.compile "
		"with "
		"mode=\"reduce-overhead\"), fuse small kernels, or raise the batch size.");
	tell_detail(finding->details, "launches", launches);
	tell_detail(finding->details, "host_ns_per_launch", issuing_ns(subject) / launches);
	tell_detail(finding->details, "device_wait_ns", usual->values[COL_DEVICE_WAIT_NS]);
	tell_detail(finding->details, "probes_ns", probes_ns);
	if (*top.name)
		json_object_set_new(finding->details, "kernel", text_to_json(top.name));
}

void rule_launch_bound(const struct totals *totals, struct findings *findings)
{
	habit_check(&(struct habit){ "launch_bound", loss_ns, describe, NULL }, totals, findings);
}
