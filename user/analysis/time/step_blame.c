/* Shares out a step's excess over the median step among causes that may overlap. */
#include "analysis/time/step_blame.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "analysis/time/step_context.h"
#include "model/alloc.h"

#define FEWEST_STEPS 3
/* A minor fault in a virtual machine, and clearing its page at 10 GB/s. */
#define FAULT_NS 3000.0
#define CLEARING_NS_PER_BYTE 0.1

struct step_baseline {
	struct usual_step usual;
	const struct cluster_rank *rank;
	const struct gpu_history *gpu;
};

#define STEP_CAUSE_TEXTS(identifier, name, words) { name, words },
static const struct {
	const char *name, *words;
} texts[] = { STEP_CAUSES(STEP_CAUSE_TEXTS) };

const char *step_cause_name(enum step_cause cause)
{
	return texts[cause].name;
}

const char *step_cause_words(enum step_cause cause)
{
	return texts[cause].words;
}

struct step_baseline *step_baseline_new(const struct totals *totals,
					const struct cluster_rank *rank)
{
	struct step_baseline *baseline = alloc_zeroed(1, sizeof(*baseline));

	usual_step_of(&baseline->usual, rank, USUAL_OF_SINGLE_STEPS);
	baseline->rank = rank;
	baseline->gpu = context_gpu(totals, rank);
	if (baseline->usual.rows >= FEWEST_STEPS)
		return baseline;
	free(baseline);
	return NULL;
}

void step_baseline_free(struct step_baseline *baseline)
{
	free(baseline);
}

static int64_t whole(double value)
{
	return value < 0x1p63 ? (int64_t)fmax(value, 0) : INT64_MAX;
}

const struct usual_step *step_baseline_usual(const struct step_baseline *baseline)
{
	return &baseline->usual;
}

int64_t step_baseline_counter(const struct step_baseline *baseline, enum column_id column)
{
	double value = baseline ? baseline->usual.values[column] : NAN;

	return isnan(value) ? CLUSTER_UNKNOWN : whole(value);
}

int64_t step_baseline_duration_ns(const struct step_baseline *baseline)
{
	return step_baseline_counter(baseline, COL_DURATION_NS);
}

/* How far a counter is above its median; NAN where either is unknown. */
static double more(const struct step_baseline *baseline, const struct cluster_step *step,
		   enum column_id column)
{
	int64_t value = cluster_step_counter(step, column);

	return value < 0 ? NAN : (double)value - baseline->usual.values[column];
}

/* Gives the cause as much of `ns` as is still unexplained, and returns that. NAN is nothing. */
static double give(struct step_blame *blame, enum step_cause cause, double ns)
{
	int64_t given = ns >= 1 ? MIN(whole(ns), blame->unexplained_ns) : 0;
	size_t place = blame->share_count;

	if (!given)
		return 0;
	for (; place && blame->shares[place - 1].ns < given; place--)
		blame->shares[place] = blame->shares[place - 1];
	blame->shares[place] =
		(struct step_share){ cause, given,
				     cause == CAUSE_FAULTS || cause == CAUSE_THROTTLING };
	blame->share_count++;
	blame->unexplained_ns -= given;
	return (double)given;
}

static double give_device_wait(struct step_blame *blame, const struct step_baseline *baseline,
			       const struct cluster_step *step)
{
	double waited = more(baseline, step, COL_DEVICE_WAIT_NS);

	if (!(waited > 0))
		return 0;

	int64_t common_ns = cluster_clock_time(baseline->rank->clock, step->start_ns);
	double own_ns = 2 * (double)step->start_ns - (double)common_ns;
	double lost =
		gpu_history_lost_ns(baseline->gpu, whole(own_ns),
				    whole(own_ns + (double)step->duration_ns), &blame->throttling);
	double throttled = give(blame, CAUSE_THROTTLING, fmin(lost, waited));

	if (throttled <= 0)
		blame->throttling = NULL;
	return throttled + give(blame, CAUSE_SYNCHRONISATION, waited - throttled);
}

static double fault_estimate_ns(const struct step_baseline *baseline,
				const struct cluster_step *step)
{
	double faults = more(baseline, step, COL_FAULTS);
	double bytes = fmax(more(baseline, step, COL_FIRST_TOUCH_BYTES), 0);

	return faults > 0 ? faults * FAULT_NS + bytes * CLEARING_NS_PER_BYTE : 0;
}

/*
 * A row does not say in which state a phase was spent. So each cause gets only what is left of its
 * excess if all the earlier causes that can lie within it do.
 */
static void share_out(struct step_blame *blame, const struct step_baseline *baseline,
		      const struct cluster_step *step)
{
	double waits = give(blame, CAUSE_COLLECTIVE, more(baseline, step, COL_COMMUNICATION_NS));

	waits += give_device_wait(blame, baseline, step);

	double queued =
		give(blame, CAUSE_CPU_WAIT, more(baseline, step, COL_WAITING_FOR_CPU_NS) - waits);
	double named = waits + give(blame, CAUSE_DATA_LOADING,
				    more(baseline, step, COL_DATA_LOADING_NS) - queued);

	named += give(blame, CAUSE_IOCTL, more(baseline, step, COL_IOCTL_NS) - named - queued);

	double running = more(baseline, step, COL_ON_CPU_NS) - named;
	double faulting = fault_estimate_ns(baseline, step);

	faulting = give(blame, CAUSE_FAULTS,
			isnan(running) ? faulting - named : fmin(faulting, running));
	give(blame, CAUSE_ASLEEP, more(baseline, step, COL_BLOCKED_NS) - named);
	give(blame, CAUSE_COMPUTING, running - faulting);
}

bool step_blame(const struct step_baseline *baseline, const struct cluster_step *step,
		struct step_blame *blame)
{
	if (!baseline || !step_is_single(step))
		return false;
	*blame = (struct step_blame){ .median_ns = step_baseline_duration_ns(baseline) };
	blame->excess_ns = step->duration_ns - blame->median_ns;
	if (blame->excess_ns > 0) {
		blame->unexplained_ns = blame->excess_ns;
		share_out(blame, baseline, step);
	}
	return true;
}
