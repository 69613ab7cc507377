/* The summary as one JSON object. docs/report.md describes its members. */
#include "output/json.h"

#include <stdlib.h>

#include "analysis/caveats.h"
#include "analysis/findings.h"
#include "analysis/steps.h"
#include "model/number_list.h"
#include "model/text.h"
#include "model/timestamp.h"
#include "model/value.h"
#include "output/json_parts.h"
#include "output/json_sites.h"

#define REGIONS_LISTED 100

typedef json_t *(*entry_converter)(const struct entry *entry);

static void set_amount(json_t *object, const char *name, uint64_t amount)
{
	json_object_set_new(object, name, json_integer(amount > INT64_MAX ? INT64_MAX : amount));
}

/* An entry's columns keep the names that they have in a recording. */
static json_t *convert_entry(const struct entry *entry)
{
	json_t *object = json_object();

	for (enum column_id column = 0; column < COL_COUNT; column++)
		if (row_has(&entry->row, column))
			json_object_set_new(object, columns[column].name,
					    value_to_json(&entry->row, column));
	return object;
}

/* Frees `entries`. */
static json_t *convert_list(const struct entry **entries, entry_converter convert)
{
	json_t *array = json_array();

	for (size_t i = 0; entries[i]; i++)
		json_array_append_new(array, convert(entries[i]));
	free(entries);
	return array;
}

static json_t *by_label(const struct tally *tally)
{
	return convert_list(tally_by_label(tally), convert_entry);
}

static json_t *by_weight(const struct tally *tally, entry_converter convert)
{
	return convert_list(tally_by_weight(tally), convert);
}

static void set_percentiles(json_t *object, struct percentiles percentiles, bool approximate)
{
	set_amount(object, "p50_ns", percentiles.p50_ns);
	set_amount(object, "p99_ns", percentiles.p99_ns);
	set_amount(object, "max_ns", percentiles.max_ns);
	json_object_set_new(object, "approximate", json_boolean(approximate));
}

static json_t *convert_recording(const struct entry *entry)
{
	const struct recording_total *recording = (const struct recording_total *)entry;
	json_t *object = convert_entry(entry);
	char timestamp[TIMESTAMP_SIZE];

	timestamp_format(timestamp, entry->row.timestamp_ns);
	json_object_set_new(object, "host", json_string(entry->row.host));
	json_object_set_new(object, "timestamp", json_string(timestamp));
	json_object_set_new(object, "complete",
			    json_boolean(parts_are_complete(&recording->parts)));
	set_amount(object, "duration_ns", recording_duration_ns(recording));
	return object;
}

static json_t *convert_steps(const struct entry *entry)
{
	const struct step_total *total = (const struct step_total *)entry;
	json_t *object = json_pack("{ss}", "boundary", row_text(&entry->row, COL_BOUNDARY));
	json_t *means = json_object();
	double mean;

	set_amount(object, "complete", total->complete);
	set_amount(object, "partial", total->partial);
	if (total->measured[COL_DEVICE_BUSY_NS])
		set_amount(object, "device_steps", total->measured[COL_DEVICE_BUSY_NS]);
	if (total->durations.count)
		set_percentiles(object, durations_percentiles(&total->durations),
				total->durations.approximate);
	for (enum column_id column = 0; column < COL_COUNT; column++)
		if (step_mean(total, column, &mean))
			json_object_set_new(means, columns[column].name, json_real(mean));
	json_object_set_new(object, "mean", means);
	if (row_boolean(&entry->row, COL_ESTIMATED))
		json_object_set_new(object, "estimated", json_true());
	if (row_boolean(&entry->row, COL_AT_LEAST))
		json_object_set_new(object, "at_least", json_true());
	if (total->forward_inferred)
		json_object_set_new(object, "forward_inferred", json_true());
	return object;
}

static json_t *convert_region(const struct entry *entry)
{
	const struct region_total *region = (const struct region_total *)entry;
	json_t *object = convert_entry(entry);

	if (region->measured[PHASE_ATTACH])
		set_amount(object, "resident_attach_bytes", region->resident_bytes[PHASE_ATTACH]);
	if (region->measured[PHASE_END])
		set_amount(object, "resident_end_bytes", region->resident_bytes[PHASE_END]);
	if (region->measured[PHASE_LAST])
		set_amount(object, "resident_last_bytes", region->resident_bytes[PHASE_LAST]);
	if (region->remapped)
		set_amount(object, "times_mapped", region->remapped + 1);
	if (region->estimated)
		json_object_set_new(object, "estimated", json_true());
	return object;
}

static json_t *convert_timed(const struct entry *entry)
{
	json_t *object = convert_entry(entry);

	if (row_has(&entry->row, COL_HISTOGRAM))
		set_percentiles(object, percentiles_of_calls(entry), true);
	return object;
}

static json_t *convert_device_copy(const struct entry *entry)
{
	json_t *object = convert_entry(entry);

	/* An unknown rate is no real, and is left out. */
	json_object_set_new(object, "bytes_per_s", json_real(device_copy_bytes_per_s(entry)));
	return object;
}

static json_t *convert_gpu(const struct entry *entry)
{
	const struct gpu_total *total = (const struct gpu_total *)entry;
	json_t *object = convert_entry(entry);

	json_object_del(object, "target");
	json_object_set_new(object, "host", json_string(entry->row.host));
	if (total->silent_ns)
		set_amount(object, "silent_ns", total->silent_ns);
	if (total->throttled_ns)
		set_amount(object, "throttled_ns", total->throttled_ns);
	return object;
}

static json_t *convert_method(const struct entry *entry)
{
	return json_pack("{ss ss}", "source", row_text(&entry->row, COL_SOURCE), "method",
			 row_text(&entry->row, COL_NAME));
}

static json_t *list_findings(const struct totals *totals)
{
	struct findings findings = findings_of(totals);
	json_t *array = json_array();

	for (size_t i = 0; i < findings.count; i++) {
		const struct finding *finding = &findings.items[i];

		json_array_append_new(array, json_pack("{ss so so so sO*}", "rule", finding->rule,
						       "summary", text_to_json(finding->summary),
						       "evidence", text_to_json(finding->evidence),
						       "advice", text_to_json(finding->advice),
						       "details", finding->details));
		if (finding->cost_ns && finding->cost_ns != COST_UNBOUNDED)
			set_amount(json_array_get(array, i), "cost_ns", finding->cost_ns);
	}
	findings_clear(&findings);
	return array;
}

static json_t *list_regions(const struct totals *totals)
{
	const struct entry **regions = tally_by_weight(&totals->placement.regions);
	size_t limit = totals_top(totals, REGIONS_LISTED);
	json_t *array = json_array();

	for (size_t i = 0; i < limit && regions[i] && regions[i]->weight; i++) {
		json_t *object = convert_region(regions[i]);

		json_sites_of_region(object, totals, (const struct region_total *)regions[i]);
		json_array_append_new(array, object);
	}
	free(regions);
	return array;
}

static json_t *describe_memory(const struct totals *totals)
{
	const struct placement *placement = &totals->placement;
	json_t *object = json_object();

	set_amount(object, "first_touch_bytes", placement->first_touch_bytes);
	set_amount(object, "remote_bytes", placement->remote_bytes);
	set_amount(object, "mapped_existing_bytes", placement->mapped_existing_bytes);
	set_amount(object, "directed_bytes", placement->directed_bytes);
	json_object_set_new(object, "pinning", by_label(&placement->pinning));
	json_object_set_new(object, "matrix", by_label(&placement->matrix));
	json_object_set_new(object, "resident", by_label(&placement->resident));
	json_object_set_new(object, "regions", list_regions(totals));
	json_object_set_new(object, "threads", by_weight(&placement->threads, convert_entry));
	json_object_set_new(object, "nodes", by_label(&placement->nodes));
	return object;
}

static json_t *list_most_remote(const struct tally *tally)
{
	const struct entry **entries = accesses_ranked(tally);

	if (tally_count(tally) > REGIONS_LISTED)
		entries[REGIONS_LISTED] = NULL;
	return convert_list(entries, convert_entry);
}

static json_t *list_accesses(const struct totals *totals)
{
	json_t *array = json_array();

	for (int method = 0; method < ACCESS_METHODS; method++) {
		const struct accesses_total *total = &totals->accesses[method];

		if (!total->samples)
			continue;

		struct tally lines = accesses_by_line(total, totals->sites);
		json_t *object = json_pack("{ss}", "method", access_method_names[method]);

		set_amount(object, "samples", total->samples);
		set_amount(object, "remote_samples", total->remote_samples);
		json_object_set_new(object, "matrix", by_label(&total->matrix));
		json_object_set_new(object, "lines", list_most_remote(&lines));
		json_object_set_new(object, "regions", list_most_remote(&total->regions));
		json_object_set_new(object, "threads", list_most_remote(&total->threads));
		json_array_append_new(array, object);
		tally_clear(&lines);
	}
	return array;
}

static json_t *convert_thread(const struct entry *entry)
{
	json_t *object = convert_entry(entry);

	json_object_del(object, "unlisted");
	set_amount(object, "changes", entry->weight);
	return object;
}

static json_t *convert_thread_group(const struct entry *entry)
{
	json_t *object = convert_entry(entry);

	set_amount(object, "threads", entry->weight);
	set_amount(object, "changed", ((const struct thread_group *)entry)->changed);
	return object;
}

static json_t *describe_device(const struct locality *locality, const struct entry *device)
{
	struct device_user user = locality_device_user(locality, device);
	char *threads = number_list_from_mask(user.thread_nodes, LOCALITY_NODES / 64);
	json_t *object = convert_entry(device), *memory = json_array();

	if (*threads)
		json_object_set_new(object, "cpu_nodes", json_string(threads));
	for (int node = 0; node < LOCALITY_NODES; node++)
		if (user.bytes[node])
			json_array_append_new(memory, json_pack("{si sI}", "node", node, "bytes",
								(json_int_t)user.bytes[node]));
	json_object_set_new(object, "memory", memory);
	free(threads);
	return object;
}

static json_t *describe_locality(const struct locality *locality)
{
	struct tally groups = locality_thread_groups(locality);
	json_t *object = json_object(), *devices = json_array();

	for (const struct entry *device = locality->devices.entries; device;
	     device = device->hh.next)
		json_array_append_new(devices, describe_device(locality, device));
	json_object_set_new(object, "thread_groups", by_weight(&groups, convert_thread_group));
	json_object_set_new(object, "threads",
			    convert_list(tally_by_label(&locality->threads), convert_thread));
	json_object_set_new(object, "range_policies", by_weight(&locality->ranges, convert_entry));
	json_object_set_new(object, "migrations", by_weight(&locality->migrations, convert_entry));
	json_object_set_new(object, "devices", devices);
	tally_clear(&groups);
	return object;
}

static json_t *convert_of_host(const struct entry *entry)
{
	json_t *object = convert_entry(entry);

	json_object_del(object, "name");
	json_object_set_new(object, "host", json_string(entry->row.host));
	return object;
}

static json_t *describe_host(const struct host_totals *host)
{
	json_t *object = json_object();

	for (int i = 0; i < HOST_TABLES; i++)
		json_object_set_new(
			object, kinds[host_table_kinds[i]].name,
			convert_list(tally_by_label(&host->tables[i]), convert_of_host));
	return object;
}

static void add_caveats(json_t *object, const struct totals *totals)
{
	set_amount(object, "lost", totals_overview(totals).lost);
	json_object_set_new(object, "losses", by_label(&totals->losses));
	json_object_set_new(object, "blind", by_weight(&totals->unprobed, convert_entry));
	json_object_set_new(object, "overhead", by_label(&totals->overhead));
	json_object_set_new(object, "thinned", by_weight(&totals->thinned, convert_entry));
	json_object_set_new(object, "warnings", caveats_warnings(totals));
	json_object_set_new(object, "unchecked", caveats_unchecked(totals));
	json_object_set_new(object, "notes", by_label(&totals->notes));
	json_object_set_new(object, "estimates", caveats_estimates(totals));
	json_object_set_new(object, "methods",
			    convert_list(tally_by_label(&totals->methods), convert_method));
	json_object_set_new(object, "not_seen", by_label(&totals->blind));
	json_object_set_new(object, "off", by_label(&totals->off));
}

void summary_print_json(FILE *out, const struct totals *totals)
{
	json_t *object = json_object();

	json_object_set_new(object, "findings", list_findings(totals));
	if (totals->selection)
		json_object_set_new(object, "selection", json_string(totals->selection));
	json_object_set_new(object, "recordings",
			    convert_list(tally_by_label(&totals->recordings), convert_recording));
	json_object_set_new(object, "processes", by_label(&totals->processes));
	json_object_set_new(object, "steps", by_weight(&totals->steps, convert_steps));
	/* Zeros would claim that memory was watched. */
	if (totals->placement.matrix.entries || totals->placement.resident.entries ||
	    totals->placement.mapped_existing_bytes)
		json_object_set_new(object, "memory", describe_memory(totals));
	json_object_set_new(object, "sites", json_sites(totals));
	json_object_set_new(object, "heap_sizes", by_label(&totals->heap_sizes));
	json_object_set_new(object, "footprints", json_footprints(totals));
	json_object_set_new(object, "accesses", list_accesses(totals));
	json_object_set_new(object, "numa", describe_locality(&totals->locality));
	json_object_set_new(object, "mappings", by_weight(&totals->mappings, convert_entry));
	json_object_set_new(object, "launches", by_weight(&totals->launches, convert_entry));
	json_object_set_new(object, "copies", by_weight(&totals->copies, convert_entry));
	json_object_set_new(object, "device_memory",
			    by_weight(&totals->device_memory, convert_entry));
	json_object_set_new(object, "device_kernels",
			    by_weight(&totals->device.kernels, convert_entry));
	json_object_set_new(object, "device_copies",
			    by_weight(&totals->device.copies, convert_device_copy));
	json_object_set_new(object, "syncs", by_weight(&totals->syncs, convert_entry));
	json_object_set_new(object, "marks", by_weight(&totals->marks, convert_entry));
	json_object_set_new(object, "collectives", by_weight(&totals->collectives, convert_entry));
	json_object_set_new(object, "bandwidth", json_bandwidth(totals));
	json_object_set_new(object, "cluster", json_cluster(totals));
	json_object_set_new(object, "gpus",
			    convert_list(tally_by_label(&totals->gpus.devices), convert_gpu));
	json_object_set_new(object, "gpu_processes",
			    by_weight(&totals->gpus.processes, convert_gpu));
	json_object_set_new(object, "ports", json_ports(totals));
	json_object_set_new(object, "fabric", json_fabric(totals));
	json_object_set_new(object, "pending", by_weight(&totals->pending, convert_entry));
	json_object_set_new(object, "groups", by_label(&totals->groups));
	json_object_set_new(object, "ranges", by_weight(&totals->ranges, convert_timed));
	json_object_set_new(object, "ioctls", by_weight(&totals->ioctls, convert_timed));
	if (totals->host.any)
		json_object_set_new(object, "host", describe_host(&totals->host));
	add_caveats(object, totals);

	/* ASCII only, so that no control character of a job's text reaches a terminal. */
	json_dumpf(object, out, JSON_INDENT(2) | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15));
	fputc('\n', out);
	json_decref(object);
}
