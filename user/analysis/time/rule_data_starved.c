/* The rule data_starved: the data loader takes a large share of every step. */
#include <math.h>

#include "analysis/time/habits.h"

/* Below this, what counts as loading is the loader's own bookkeeping. */
#define LEAST_LOADING_NS 2e6

static double loss_ns(const struct habit_case *subject)
{
	double loading_ns = usual_or_0(&subject->usual, COL_DATA_LOADING_NS);
	double share = subject->totals->thresholds.values[THRESHOLD_DATA_STARVED];

	/* Time on a run queue may all have been within the loader, and is not its fault. */
	loading_ns -= usual_or_0(&subject->usual, COL_WAITING_FOR_CPU_NS);
	return loading_ns >= fmax(share * subject->duration_ns, LEAST_LOADING_NS) ? loading_ns : -1;
}

static void describe(const struct habit_case *subject, const char *who, struct finding *finding)
{
	double loading_ns = subject->usual.values[COL_DATA_LOADING_NS];
	double asleep_ns = subject->usual.values[COL_BLOCKED_NS];
	bool loads_itself = asleep_ns < loading_ns / 2;

	sentence_add(&finding->summary, "%s spends %s of each step loading data", who,
		     tell_share(loading_ns, subject->duration_ns).text);
	sentence_add(&finding->evidence,
		     "The median of %s steps takes %s, of which %s is in the data loader.",
		     words_count(tell_whole(subject->usual.steps)).text,
		     tell_time(subject->duration_ns).text, tell_time(loading_ns).text);
	if (loads_itself)
		sentence_add(
			&finding->evidence,
			"The stepping thread hardly sleeps, so it prepares the batches itself.");
	if (usual_or_0(&subject->usual, COL_LAUNCHES) > 0 && isnan(subject->utilization))
		sentence_add(
			&finding->evidence,
			"The device may work through its queue meanwhile; -s +gpu would tell.");
	sentence_add(
		&finding->advice, "%s",
		loads_itself
			? "Load in worker processes (DataLoader's num_workers, with "
			  "persistent_workers "
			  "and pin_memory), or prepare the data once, ahead of the job."
			: "Raise DataLoader's num_workers, and give the job the CPUs for them. "
			  "If more "
			  "workers do not help, storage is the limit: copy the data to a local "
			  "disk, or "
			  "pack small files into shards.");
	tell_detail(finding->details, "data_loading_ns", loading_ns);
}

void rule_data_starved(const struct totals *totals, struct findings *findings)
{
	habit_check(&(struct habit){ "data_starved", loss_ns, describe, "data_loading_ns" }, totals,
		    findings);
}
