/* The members of the JSON summary that concern sites and the heap. */
#include "output/json_sites.h"

#include <stdlib.h>
#include <sys/param.h>

#include "analysis/footprints.h"
#include "analysis/heap_totals.h"
#include "analysis/top_sites.h"

#define SITES_LISTED 20
#define FOOTPRINTS_LISTED 20

static void set_amount(json_t *object, const char *name, uint64_t amount)
{
	json_object_set_new(object, name, json_integer((json_int_t)MIN(amount, INT64_MAX)));
}

static void set_branches(json_t *object, const char *name, const struct branches *branches)
{
	json_t *array = json_array();

	for (size_t i = 0; i < branches->count; i++) {
		json_t *branch = site_frame_json(&branches->items[i].frame);

		set_amount(branch, "amount", branches->items[i].amount);
		json_array_append_new(array, branch);
	}
	json_object_set_new(object, name, array);
}

/* A site's figures come from all its rows; a list shows those of the measure's source. */
static bool are_related(enum measure_id a, enum measure_id b)
{
	enum kind_id first = measures[a].kind, second = measures[b].kind;

	return (first == KIND_HEAP_LIVE ? KIND_HEAP : first) ==
	       (second == KIND_HEAP_LIVE ? KIND_HEAP : second);
}

static json_t *convert_site(const struct top_site *site, enum measure_id measure)
{
	json_t *object = site_frame_json(site->label), *frames = json_array();

	for (enum measure_id id = 0; id < FIGURE_COUNT; id++)
		if (figures_have(&site->figures, id) && are_related(id, measure))
			set_amount(object, measures[id].name, site->figures.values[id]);
	set_amount(object, "estimated", site->estimated);
	if (site->threads)
		set_amount(object, "threads", site->threads);
	set_amount(object, "stacks", site->stacks);
	set_branches(object, "callers", &site->callers);
	set_branches(object, "callees", &site->callees);
	for (size_t i = 0; i < site->heaviest->count; i++)
		json_array_append_new(frames, site_frame_json(site->heaviest->frames[i]));
	json_object_set_new(object, "frames", frames);
	return object;
}

static void describe_sampled_heap(json_t *object, const struct totals *totals, enum measure_id id)
{
	struct heap_totals heap = heap_totals_of(totals);

	if (!heap.sites_are_sampled)
		return;
	set_amount(object, "total", id == MEASURE_ALLOCATIONS ? heap.allocations : heap.bytes);
	json_object_set_new(object, "approximate", json_true());
	json_object_set_new(object, "total_is_exact", json_boolean(!heap.are_estimates));
	set_amount(object, "total_of_lines", totals->profile.total.values[id]);
	set_amount(object, "samples", heap.samples);
}

static json_t *describe_measure(const struct totals *totals, enum measure_id id)
{
	const struct profile *profile = &totals->profile;
	struct top_sites top = top_sites_of(profile, id, totals_top(totals, SITES_LISTED));
	json_t *object = json_object(), *array = json_array();

	set_amount(object, "total", profile->total.values[id]);
	json_object_set_new(object, "approximate",
			    json_boolean(figures_estimate(&profile->total, id)));
	if (id == MEASURE_ALLOCATIONS || id == MEASURE_HEAP_BYTES)
		describe_sampled_heap(object, totals, id);
	if (measures[id].by_step && profile->steps.chosen)
		set_amount(object, "first_step", profile->steps.first);
	if (measures[id].by_step && profile->steps.chosen && profile->steps.last < INT64_MAX)
		set_amount(object, "last_step", profile->steps.last);
	set_amount(object, "estimated", top.coverage.estimated);
	set_amount(object, "without_site", top.coverage.without_site);
	set_amount(object, "lines", top.all);
	for (size_t i = 0; i < top.count; i++)
		json_array_append_new(array, convert_site(&top.items[i], id));
	json_object_set_new(object, "top", array);
	free(top.items);
	return object;
}

json_t *json_sites(const struct totals *totals)
{
	json_t *object = json_object();

	for (enum measure_id id = 0; id < MEASURE_COUNT; id++)
		if (id == MEASURE_ALLOCATIONS || id == MEASURE_HEAP_BYTES
			    ? heap_totals_of(totals).are_known
			    : figures_have(&totals->profile.total, id))
			json_object_set_new(object, measures[id].name,
					    describe_measure(totals, id));
	return object;
}

static json_t *convert_span(const struct footprint_span *span)
{
	json_t *object = json_object();

	set_amount(object, "end_ns", span->end_ns);
	if (span->estimated)
		json_object_set_new(object, "estimated", json_true());
	for (enum footprint_gauge gauge = 0; gauge < FOOTPRINT_GAUGES; gauge++)
		if (span->known[gauge])
			set_amount(object, columns[footprint_columns[gauge]].name,
				   span->bytes[gauge]);
	return object;
}

static json_t *convert_footprint(const struct footprint_total *total)
{
	const struct row *row = &total->entry.row;
	struct footprint_span spans[FOOTPRINT_SPANS];
	size_t count = footprint_series(total, spans, FOOTPRINT_SPANS);
	json_t *array = json_array();

	for (size_t i = 0; i < count; i++)
		json_array_append_new(array, convert_span(&spans[i]));
	return json_pack("{ss* sI sI so so}", "recording", row_text(row, COL_RECORDING), "key",
			 (json_int_t)row_integer(row, COL_KEY), "pid",
			 (json_int_t)row_integer(row, COL_PID), "most", convert_span(&total->whole),
			 "spans", array);
}

json_t *json_footprints(const struct totals *totals)
{
	const struct entry **processes = tally_by_weight(&totals->footprints);
	json_t *array = json_array();

	for (size_t i = 0; processes[i] && i < totals_top(totals, FOOTPRINTS_LISTED); i++)
		json_array_append_new(
			array, convert_footprint((const struct footprint_total *)processes[i]));
	free(processes);
	return array;
}

static json_t *convert_line(const struct region_line *line, const char *amount, const char *remote)
{
	json_t *object = site_frame_json(site_label(site_of(line->ref))), *tids = json_array();

	set_amount(object, amount, line->amount);
	set_amount(object, remote, line->remote);
	for (size_t i = 0; i < line->thread_count; i++)
		json_array_append_new(tids, json_integer(line->tids[i]));
	json_object_set_new(object, "tids", tids);
	if (line->more_threads)
		json_object_set_new(object, "more_threads", json_true());
	if (line->estimated)
		json_object_set_new(object, "site_estimated", json_true());
	return object;
}

static void set_lines(json_t *object, const char *name, const struct region_lines *lines,
		      enum measure_id amount, enum measure_id remote)
{
	struct region_lines ranked = region_lines_ranked(lines, false);
	json_t *array = ranked.count ? json_array() : NULL;

	for (size_t i = 0; i < ranked.count; i++)
		json_array_append_new(array, convert_line(&ranked.items[i], measures[amount].name,
							  measures[remote].name));
	if (array)
		json_object_set_new(object, name, array);
	region_lines_clear(&ranked);
}

void json_sites_of_region(json_t *object, const struct totals *totals,
			  const struct region_total *region)
{
	const struct site *site = site_table_find(totals->sites, &region->entry.row);
	enum phase phase = region_phase(region);

	if (site)
		json_object_set_new(object, "allocated_at", site_frame_json(site->label));
	set_lines(object, "touched_at", &region->touches, MEASURE_FIRST_TOUCH, MEASURE_REMOTE);
	set_lines(object, "accessed_at", &region->accesses, MEASURE_ACCESSES,
		  MEASURE_REMOTE_ACCESSES);
	if (!region->measured[phase])
		return;

	json_t *nodes = json_array();

	for (size_t i = 0; i < region->node_count; i++)
		if (region->nodes[i].bytes[phase])
			json_array_append_new(
				nodes, json_pack("{sI sI}", "node",
						 (json_int_t)region->nodes[i].node, "bytes",
						 (json_int_t)MIN(region->nodes[i].bytes[phase],
								 INT64_MAX)));
	json_object_set_new(object, "nodes", nodes);
}
