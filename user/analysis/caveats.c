/* What qualifies the totals themselves, in words that every output shares. */
#include "analysis/caveats.h"

#include <inttypes.h>
#include <stdlib.h>

#include "analysis/cluster/lateness.h"
#include "analysis/cluster/overview.h"
#include "analysis/excess.h"
#include "analysis/heap_totals.h"
#include "analysis/steps.h"
#include "analysis/words.h"

#define THINNED_NAMED 3

static bool has_approximate_steps(const struct totals *totals)
{
	for (const struct entry *entry = totals->steps.entries; entry; entry = entry->hh.next) {
		if (((const struct step_total *)entry)->durations.approximate)
			return true;
	}
	return false;
}

static bool has_inferred_sites(const struct profile *profile)
{
	for (const struct interned *item = profile->samples.items; item; item = item->hh.next) {
		if (((const struct sample_key *)item->key)->estimated)
			return true;
	}
	return false;
}

static void add_thinned(json_t *list, const struct totals *totals)
{
	const struct entry **thinned = tally_by_weight(&totals->thinned);
	size_t count = tally_count(&totals->thinned);

	for (size_t i = 0; i < count && i < THINNED_NAMED; i++)
		json_array_append_new(
			list, json_sprintf("counts of %s are scaled up, since --max-overhead had "
					   "the probes off for %s",
					   row_text(&thinned[i]->row, COL_NAME),
					   words_duration(thinned[i]->weight).text));
	if (count > THINNED_NAMED)
		json_array_append_new(list, json_sprintf("so are those of %zu more functions",
							 count - THINNED_NAMED));
	if (totals->has_lower_bounds)
		json_array_append_new(
			list, json_string("some of them (marked >) may be far too low, since the "
					  "calls take less time than their probes"));
	free(thinned);
}

json_t *caveats_estimates(const struct totals *totals)
{
	json_t *list = json_array();
	const char *kinds_of[3] = { "", "", "" };
	size_t count = 0;

	if (has_approximate_steps(totals))
		kinds_of[count++] = "step";
	if (totals->ranges.entries)
		kinds_of[count++] = "range";
	if (totals->ioctls.entries)
		kinds_of[count++] = "ioctl";
	if (count)
		json_array_append_new(
			list, json_sprintf("%s%s%s%s%s percentiles are within 6.25%%", kinds_of[0],
					   count > 2   ? ", "
					   : count > 1 ? " and "
						       : "",
					   kinds_of[1], count > 2 ? " and " : "", kinds_of[2]));
	add_thinned(list, totals);
	if (totals->placement.estimated)
		json_array_append_new(list, json_string("resident memory is sampled"));
	if (has_inferred_sites(&totals->profile))
		json_array_append_new(list,
				      json_string("some sites are inferred from sampled stacks"));
	if (heap_totals_of(totals).sites_are_sampled)
		json_array_append_new(
			list, json_string("the heap's lines, steps and live bytes are sampled"));
	else if (figures_estimate(&totals->profile.total, MEASURE_PEAK))
		json_array_append_new(
			list,
			json_string("live heap bytes miss blocks that were lost or not followed"));
	if (totals->profile.total.values[MEASURE_CPU])
		json_array_append_new(list, json_string("CPU time by line is sampled"));
	return list;
}

static void warn(json_t *list, const struct totals *totals, size_t recordings, const char *what)
{
	size_t all = tally_count(&totals->recordings);

	if (recordings && all == 1)
		json_array_append_new(list, json_sprintf("the recording %s", what));
	else if (recordings)
		json_array_append_new(list, json_sprintf("%zu of %zu recordings: each %s",
							 recordings, all, what));
}

json_t *caveats_warnings(const struct totals *totals)
{
	struct overview overview = totals_overview(totals);
	json_t *list = json_array();

	if (totals->selection)
		json_array_append_new(list, json_sprintf("filtered: only %s", totals->selection));
	warn(list, totals, overview.unfinished,
	     "has no end row: it is still being written or was cut short, so its last rows and "
	     "losses may be missing");
	warn(list, totals, overview.failed, "ended early because stepscope failed");
	warn(list, totals, overview.repeated,
	     "was read more than once, which multiplies its counts; pass it only once");
	if (overview.truncated)
		json_array_append_new(
			list, json_string("too many regions, threads or names to keep: lists leave "
					  "out small ones, but totals include them"));
	excess_warn(totals->excess, list);
	if (site_table_overflowed(totals->sites) || totals->profile.refused)
		json_array_append_new(
			list,
			json_string("too many call stacks to keep: some lost their callers or "
				    "count as having no site; report on fewer recordings at once"));
	return list;
}

json_t *caveats_unchecked(const struct totals *totals)
{
	json_t *list = json_array();
	struct lateness_gaps all = { 0 };

	for (size_t i = 0; i < cluster_parallel_jobs(totals->cluster); i++)
		lateness_add_gaps(&all, cluster_job(totals->cluster, i));
	if (all.enqueueing_groups)
		json_array_append_new(
			list,
			json_sprintf("straggler: without a row for each step, calls that only "
				     "enqueue cannot be compared (%s group%s); record with --step",
				     words_count(all.enqueueing_groups).text,
				     all.enqueueing_groups == 1 ? "" : "s"));
	if (all.incomplete_ranks)
		json_array_append_new(
			list,
			json_sprintf("straggler: without a row for each step, ranks whose calls "
				     "were lost or thinned cannot be compared (%s rank%s); record "
				     "with --step",
				     words_count(all.incomplete_ranks).text,
				     all.incomplete_ranks == 1 ? "" : "s"));
	if (all.unrelated_jobs)
		json_array_append_new(
			list,
			json_sprintf("straggler: ranks are compared by their collectives, and "
				     "none that they share was recorded (%s job%s)",
				     words_count(all.unrelated_jobs).text,
				     all.unrelated_jobs == 1 ? "" : "s"));
	return list;
}

const char *caveats_remedy(const char *cause)
{
	if (!cause)
		return NULL;
	if (!strcmp(cause, "ring_full"))
		return "raise --ring-size";
	if (!strcmp(cause, "disk_full"))
		return "lower --keep-size";
	return strcmp(cause, "process_table_full") ? NULL : "raise --max-processes";
}

static void add_coverage(json_t *list, const struct profile *profile, enum measure_id id)
{
	char *coverage = words_coverage(profile_coverage(profile, id), profile->total.values[id]);

	if (figures_estimate(&profile->total, id))
		json_array_append_new(list,
				      json_sprintf("%s is %s", measures[id].name,
						   measures[id].sampled ? "sampled" : "inexact"));
	if (coverage)
		json_array_append_new(list, json_sprintf("%s: %s", measures[id].name, coverage));
	free(coverage);
}

json_t *caveats_export(const struct totals *totals, uint32_t exported)
{
	json_t *list = caveats_warnings(totals);
	uint64_t lost = totals_overview(totals).lost;

	for (const struct entry *loss = totals->losses.entries; loss; loss = loss->hh.next)
		json_array_append_new(list,
				      json_sprintf("lost: %" PRIu64 " %s (%s: %s)", loss->weight,
						   row_text(&loss->row, COL_UNIT),
						   row_text(&loss->row, COL_SOURCE),
						   row_text(&loss->row, COL_CAUSE)));
	if (lost > totals->lost)
		json_array_append_new(list, json_sprintf("lost: %" PRIu64 " by the end row",
							 lost - totals->lost));
	add_thinned(list, totals);
	if (totals->profile.steps.chosen)
		json_array_append_new(
			list, json_sprintf("only %s", words_steps(&totals->profile.steps).text));
	for (enum measure_id id = 0; id < MEASURE_COUNT; id++)
		if (exported >> id & 1)
			add_coverage(list, &totals->profile, id);
	return list;
}
