/* The rule sync_stall: host and device take turns, many times a step, instead of overlapping. */
#include <math.h>

#include "analysis/time/habits.h"
#include "model/text.h"

#define LEAST_GAIN 0.10

static double host_ns(const struct habit_case *subject)
{
	return habit_host_ns(subject) - habit_probes_ns(subject) -
	       2 * PROBE_HIT_NS * usual_or_0(&subject->usual, COL_ROUND_TRIPS);
}

/* With one wait a step, the shorter of the two would hide behind the longer, but for one turn. */
static double loss_ns(const struct habit_case *subject)
{
	double trips = usual_or_0(&subject->usual, COL_ROUND_TRIPS);

	if (trips < fmax(subject->totals->thresholds.values[THRESHOLD_SYNC_STALL], 2))
		return -1;

	/* Host work that the device already overlaps has nothing to gain. fmin() passes over NAN.
	 */
	double alone_ns = fmin(host_ns(subject), subject->idle_ns - habit_probes_ns(subject));
	double gain_ns =
		fmin(usual_or_0(&subject->usual, COL_DEVICE_WAIT_NS), alone_ns) * (1 - 1 / trips);

	return gain_ns >= LEAST_GAIN * subject->duration_ns ? gain_ns : -1;
}

static void describe(const struct habit_case *subject, const char *who, struct finding *finding)
{
	double trips = subject->usual.values[COL_ROUND_TRIPS];
	double wait_ns = subject->usual.values[COL_DEVICE_WAIT_NS];
	struct context_calls sync, copy;

	context_calls(subject->totals, subject->rank, KIND_SYNC, &sync);
	context_calls(subject->totals, subject->rank, KIND_COPY, &copy);

	const struct context_calls *top = copy.ns > sync.ns ? &copy : &sync;

	sentence_add(&finding->summary, "%s stops to wait for the device %s times a step", who,
		     words_count(tell_whole(trips)).text);
	sentence_add(&finding->evidence,
		     "In the median step of %s the host waits for %s and works for %s, in turns: "
		     "each wait "
		     "lets the queue run empty.",
		     tell_time(subject->duration_ns).text, tell_time(wait_ns).text,
		     tell_time(host_ns(subject)).text);
	if (top->name) {
		sentence_add(&finding->evidence, "It waits longest in %s (%s calls a step).",
			     top->name, words_mean(top->calls / subject->usual.steps).text);
		json_object_set_new(finding->details, "api", text_to_json(top->name));
	}
	sentence_add(
		&finding->advice,
		"Wait once a step. Keep values on the device until then (in PyTorch: no .item(), "
		".cpu() "
		"or test of a tensor within the step; torch.cuda.set_sync_debug_mode(1) shows "
		"them), "
		"and copy asynchronously from pinned memory.");
	tell_detail(finding->details, "round_trips", trips);
	tell_detail(finding->details, "device_wait_ns", wait_ns);
	tell_detail(finding->details, "host_ns", host_ns(subject));
}

void rule_sync_stall(const struct totals *totals, struct findings *findings)
{
	habit_check(&(struct habit){ "sync_stall", loss_ns, describe, NULL }, totals, findings);
}
