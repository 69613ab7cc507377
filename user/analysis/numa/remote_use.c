/* The rule remote_memory, second case: a large region is used from another node than its own. */
#include <stdlib.h>

#include "analysis/numa/causes.h"
#include "analysis/numa/culprits.h"
#include "analysis/words.h"
#include "model/alloc.h"

/* docs/numa-findings.md explains this. */
#define SERIAL_SHARE 0.9

struct use {
	const struct region_total *worst;
	size_t regions;
	uint64_t samples, remote;
	bool fell; /* later intervals are left out */
};

/* Regions are judged together, since one of huge pages yields few samples. */
static struct use suspect_regions(const struct totals *totals)
{
	const struct placement *placement = &totals->placement;
	const double *limits = totals->thresholds.values;
	struct use use = { 0 };

	for (const struct entry *entry = placement->regions.entries; entry;
	     entry = entry->hh.next) {
		const struct region_total *region = (const struct region_total *)entry;
		struct access_count accesses = region_accesses(placement, region);

		if ((double)entry->weight < limits[THRESHOLD_REMOTE_BYTES] || !accesses.remote ||
		    (double)accesses.remote <
			    limits[THRESHOLD_REMOTE_SHARE] * (double)accesses.samples)
			continue;
		use.regions++;
		use.samples = amount_sum(use.samples, accesses.samples);
		use.remote = amount_sum(use.remote, accesses.remote);
		use.fell |= accesses.samples < region->accesses.amount;
		if (!use.worst || region->accesses.remote > use.worst->accesses.remote)
			use.worst = region;
	}
	return use;
}

/* The suspects' part of the worst process's accesses, at most 1. */
static double use_weight(const struct totals *totals, const struct use *use)
{
	const struct placement *placement = &totals->placement;
	uint64_t all = 0;

	for (const struct entry *entry = placement->regions.entries; entry; entry = entry->hh.next)
		if (same_process(entry, &use->worst->entry))
			all = amount_sum(
				all, region_accesses(placement, (const struct region_total *)entry)
					     .samples);
	return share_of(use->samples, all);
}

static char *advise(const struct region_total *region)
{
	struct region_lines touches = region_lines_ranked(&region->touches, false);
	const struct region_line *first = touches.items;
	bool seen = touches.amount >= region->entry.weight / 2;
	bool serial = seen && first->thread_count == 1 &&
		      (double)first->amount >= SERIAL_SHARE * (double)touches.amount;

	region_lines_clear(&touches);
	if (serial)
		return alloc_string(
			"One thread initialised it, and a page lands on the node of the thread "
			"that touches it first. Initialise it in parallel, with the threads and "
			"schedule that use it, and pin them (OMP_PROC_BIND=true). If all threads "
			"use all of it, interleave it (numactl --interleave=all).");
	return alloc_printf(
		"Let each thread first touch the part that it uses, and pin the threads. If all "
		"threads use all of it, interleave it (numactl --interleave=all).%s",
		seen ? ""
		     : " It was filled before the trace; trace the job from its start to see by "
		       "which line.");
}

bool remote_use_check(const struct totals *totals, struct finding *finding)
{
	struct use use = suspect_regions(totals);

	if (!use.worst || (double)use.remote < totals->thresholds.values[THRESHOLD_REMOTE_SAMPLES])
		return false;

	bool by_pmu = totals->placement.by_pmu;
	const struct entry *worst = &use.worst->entry;
	char *region = words_region(worst), *process = words_process(totals, worst);

	finding->summary = alloc_printf("%s of the %s sampled accesses to %s large region%s came "
					"from a remote node (~%s, by %s)%s.",
					words_count(use.remote).text, words_count(use.samples).text,
					words_count(use.regions).text, use.regions == 1 ? "" : "s",
					words_share(use.remote, use.samples).text,
					by_pmu ? "the PMU" : "hinting faults",
					use.fell ? ", until balancing had moved the pages" : "");
	finding->evidence = alloc_printf("Worst region: %s of %s, %s.", region, process,
					 words_bytes(worst->weight).text);
	finding->advice = advise(use.worst);
	finding->details = json_pack(
		"{ss sI sI ss sI sI}", "method", by_pmu ? "pmu" : "hinting_faults", "accesses",
		(json_int_t)use.samples, "remote_accesses", (json_int_t)use.remote, "host",
		worst->row.host, "pid", (json_int_t)row_integer(&worst->row, COL_PID), "region",
		(json_int_t)row_integer(&worst->row, COL_REGION));
	finding->cost_ns = numa_cost_ns(
		totals, worst, share_of(use.remote, use.samples) * use_weight(totals, &use));
	causes_defer(totals, worst, use.worst, finding);
	culprits_tell(totals, use.worst, false, &finding->evidence, finding->details);
	culprits_tell_access(use.worst, &finding->evidence, finding->details);
	free(process);
	free(region);
	return true;
}
