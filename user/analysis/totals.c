/* Folds a stream of rows into the totals that a summary shows, in bounded memory. */
#include "analysis/totals.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "analysis/cluster/cluster.h"
#include "analysis/cluster/hang_signs.h"
#include "analysis/excess.h"
#include "analysis/footprints.h"
#include "analysis/ports.h"
#include "analysis/steps.h"
#include "model/alloc.h"

#define MANY 8192
#define FEW 1024

static void release_recording(struct entry *entry)
{
	parts_clear(&((struct recording_total *)entry)->parts);
}

struct totals *totals_new(void)
{
	struct totals *totals = alloc_zeroed(1, sizeof(*totals));

	*totals = (struct totals){
		.recordings = { TALLY_LABELS(COL_RECORDING), .limit = MANY,
				.entry_size = sizeof(struct recording_total),
				.release = release_recording },
		.hosts = { TALLY_LABELS(COL_NAME), .limit = MANY },
		.processes = { TALLY_LABELS(COL_RECORDING, COL_KEY), .limit = MANY },
		.heap_sizes = { TALLY_LABELS(COL_SIZE_CLASS_BYTES), .limit = FEW },
		.mappings = { TALLY_LABELS(COL_OP), .limit = FEW },
		.launches = { TALLY_LABELS(COL_NAME, COL_API), .limit = FEW },
		.copies = { TALLY_LABELS(COL_DIRECTION), .limit = FEW },
		.device_memory = { TALLY_LABELS(COL_OP), .limit = FEW },
		.syncs = { TALLY_LABELS(COL_API), .limit = FEW },
		.marks = { TALLY_LABELS(COL_NAME, COL_DOMAIN), .limit = FEW },
		.collectives = { TALLY_LABELS(COL_OP, COL_DATATYPE), .limit = FEW },
		.groups = { TALLY_LABELS(COL_RECORDING, COL_GROUP), .limit = MANY },
		.pending = { TALLY_LABELS(COL_RECORDING, COL_KEY, COL_TID, COL_START_NS),
			     .limit = MANY / 2 },
		.ranges = { TALLY_LABELS(COL_NAME, COL_DOMAIN), .limit = FEW },
		.thinned = { TALLY_LABELS(COL_SOURCE, COL_NAME), .limit = FEW },
		.overhead = { TALLY_LABELS(COL_SOURCE), .limit = FEW },
		.unprobed = { TALLY_LABELS(COL_NAME), .limit = FEW },
		.ioctls = { TALLY_LABELS(COL_DEVICE, COL_DRIVER, COL_CMD, COL_NAME), .limit = FEW },
		.methods = { TALLY_LABELS(COL_SOURCE, COL_NAME), .limit = FEW },
		.blind = { TALLY_LABELS(COL_SOURCE, COL_MESSAGE), .limit = FEW },
		.off = { TALLY_LABELS(COL_SOURCE, COL_MESSAGE), .limit = FEW },
		.notes = { TALLY_LABELS(COL_SOURCE, COL_MESSAGE), .limit = FEW },
		.losses = { TALLY_LABELS(COL_SOURCE, COL_CAUSE, COL_UNIT), .limit = FEW },
	};
	totals->thresholds = thresholds_usual();
	totals->cluster = cluster_new();
	hang_signs_init(&totals->hang_signs);
	totals->excess = excess_new();
	totals->sites = site_table_new();
	profile_init(&totals->profile);
	footprints_init(&totals->footprints);
	totals->ports = ports_new();
	placement_init(&totals->placement, totals->sites);
	accesses_init(totals->accesses);
	device_totals_init(&totals->device);
	gpu_totals_init(&totals->gpus);
	host_totals_init(&totals->host);
	locality_init(&totals->locality);
	steps_init(&totals->steps);
#define FOLD_NEW(name) totals->name = name##_new();
	FOLDS(FOLD_NEW)
	return totals;
}

void totals_free(struct totals *totals)
{
	if (!totals)
		return;
#define FOLD_FREE(name) name##_free(totals->name);
	FOLDS(FOLD_FREE)
	tally_clear(&totals->recordings);
	tally_clear(&totals->hosts);
	tally_clear(&totals->processes);
	placement_clear(&totals->placement);
	accesses_clear(totals->accesses);
	device_totals_clear(&totals->device);
	gpu_totals_clear(&totals->gpus);
	host_totals_clear(&totals->host);
	locality_clear(&totals->locality);
	tally_clear(&totals->steps);
	ports_free(totals->ports);
	tally_clear(&totals->mappings);
	tally_clear(&totals->launches);
	tally_clear(&totals->copies);
	tally_clear(&totals->device_memory);
	tally_clear(&totals->syncs);
	tally_clear(&totals->marks);
	tally_clear(&totals->collectives);
	tally_clear(&totals->groups);
	tally_clear(&totals->pending);
	tally_clear(&totals->ranges);
	tally_clear(&totals->thinned);
	tally_clear(&totals->overhead);
	tally_clear(&totals->unprobed);
	tally_clear(&totals->ioctls);
	tally_clear(&totals->methods);
	tally_clear(&totals->blind);
	tally_clear(&totals->off);
	tally_clear(&totals->notes);
	tally_clear(&totals->losses);
	tally_clear(&totals->heap_sizes);
	tally_clear(&totals->footprints);
	profile_clear(&totals->profile);
	cluster_free(totals->cluster);
	tally_clear(&totals->hang_signs);
	excess_free(totals->excess);
	site_table_free(totals->sites);
	free(totals);
}

static void add_remark(struct tally *tally, const char *source, enum column_id column,
		       const char *text)
{
	struct row labels;

	if (!text)
		return;
	row_init(&labels, KIND_NOTE);
	row_set_text(&labels, COL_SOURCE, source);
	row_set_text(&labels, column, text);
	tally_get(tally, &labels);
}

static void add_source(struct totals *totals, const json_t *source)
{
	const char *name = json_string_value(json_object_get(source, "name"));
	const json_t *blind = json_object_get(source, "blind");

	if (!name)
		return;
	add_remark(&totals->methods, name, COL_NAME,
		   json_string_value(json_object_get(source, "method")));
	add_remark(&totals->off, name, COL_MESSAGE,
		   json_string_value(json_object_get(source, "off")));
	for (size_t i = 0; i < json_array_size(blind); i++)
		add_remark(&totals->blind, name, COL_MESSAGE,
			   json_string_value(json_array_get(blind, i)));
}

static void add_header(struct totals *totals, const struct row *row)
{
	const json_t *sources = row_array(row, COL_SOURCES);
	struct entry *entry = tally_get(&totals->recordings, row);
	struct row whole = *row;

	row_unset(&whole, COL_PART);
	row_unset(&whole, COL_OFFSET_NS);
	entry_describe(entry, &whole);
	entry->row.timestamp_ns = MIN(entry->row.timestamp_ns, row->timestamp_ns);
	totals->current = (struct recording_total *)entry;
	parts_begin(&totals->current->parts, row);
	add_remark(&totals->hosts, NULL, COL_NAME, row->host);
	for (size_t i = 0; i < json_array_size(sources); i++)
		add_source(totals, json_array_get(sources, i));
}

/* So that a full table keeps the names of the processes that did something. */
static void weigh_process(struct totals *totals, const struct row *row)
{
	struct entry *process = tally_find(&totals->processes, row);

	if (process)
		process->weight += row_integer(row, COL_BYTES);
}

static void add_pending(struct entry *call, const struct row *row)
{
	entry_describe(call, row);
	call->weight = entry_amount(call, COL_DURATION_NS);
}

static void add_over_time(struct tally *tally, const struct row *row, enum column_id weight)
{
	struct entry *entry = tally_fold(tally, row, weight);

	entry_add(entry, COL_INTERVAL_NS, row_integer(row, COL_INTERVAL_NS));
	entry_copy(entry, row, COL_BUDGET_RATIO);
}

static void add_row(struct totals *totals, const struct row *row)
{
	switch (row->kind) {
	case KIND_PROCESS:
		entry_describe(tally_get(&totals->processes, row), row);
		break;
	case KIND_SITE:
		site_table_add(totals->sites, row);
		break;
	case KIND_HEAP_SIZES:
		totals->heap_is_lower_bound |= row_boolean(row, COL_AT_LEAST);
		tally_fold(&totals->heap_sizes, row, COL_ALLOCATIONS);
		break;
	case KIND_FOOTPRINT:
		footprints_add(&totals->footprints, row,
			       totals->current ? totals->current->parts.origin_ns : 0);
		break;
	case KIND_FIRST_TOUCH:
	case KIND_RESIDENT:
		weigh_process(totals, row);
		break;
	case KIND_ACCESS:
		accesses_add(totals->accesses, row);
		break;
	case KIND_STEP:
		steps_add(&totals->steps, row);
		break;
	case KIND_PORT:
		ports_add(totals->ports, row, &totals->thresholds);
		break;
	case KIND_MAPPING:
		tally_fold(&totals->mappings, row, COL_CALLS);
		break;
	case KIND_LAUNCH:
		tally_fold(&totals->launches, row, COL_CALLS);
		totals->launch_calls += row_integer(row, COL_CALLS);
		break;
	case KIND_COPY:
		tally_fold(&totals->copies, row, COL_BYTES);
		break;
	case KIND_DEVICE_MEMORY:
		tally_fold(&totals->device_memory, row, COL_BYTES);
		break;
	case KIND_SYNC:
		tally_fold(&totals->syncs, row, COL_HOST_TOTAL_NS);
		break;
	case KIND_MARK:
		tally_fold(&totals->marks, row, COL_CALLS);
		break;
	case KIND_COLLECTIVE:
		tally_fold(&totals->collectives, row, COL_HOST_TOTAL_NS)->weight +=
			row_integer(row, COL_CALLS);
		break;
	case KIND_GROUP:
		entry_describe(tally_get(&totals->groups, row), row);
		break;
	case KIND_PENDING:
		add_pending(tally_get(&totals->pending, row), row);
		break;
	case KIND_RANGE:
		tally_fold(&totals->ranges, row, COL_BUSY_NS)->weight +=
			row_integer(row, COL_CALLS);
		break;
	case KIND_THINNED:
		add_over_time(&totals->thinned, row, COL_UNOBSERVED_NS);
		break;
	case KIND_OVERHEAD:
		add_over_time(&totals->overhead, row, COL_OVERHEAD_NS);
		break;
	case KIND_BLIND:
		entry_add(tally_fold(&totals->unprobed, row, COL_DURATION_NS), COL_CALLS, 1);
		break;
	case KIND_IOCTL:
		tally_fold(&totals->ioctls, row, COL_TOTAL_NS);
		totals->ioctl_calls += row_integer(row, COL_CALLS);
		break;
	case KIND_NOTE:
		tally_get(&totals->notes, row);
		break;
	case KIND_LOSS:
		tally_fold(&totals->losses, row, COL_COUNT_LOST);
		totals->lost += row_integer(row, COL_COUNT_LOST);
		break;
	default:
		break;
	}
	excess_add(totals->excess, row);
	totals->has_lower_bounds |= row_boolean(row, COL_AT_LEAST);
	profile_add(&totals->profile, totals->sites, row);
	placement_add(&totals->placement, row);
	device_totals_add(&totals->device, row);
	gpu_totals_add(&totals->gpus, row);
	host_totals_add(&totals->host, row);
	locality_add(&totals->locality, row);
}

static void add_end(struct recording_total *recording, const struct row *row)
{
	struct entry *entry = &recording->entry;

	if (parts_is_at_last(&recording->parts)) {
		entry_copy(entry, row, COL_REASON);
		entry_copy(entry, row, COL_EXIT_STATUS);
	}
	if (recording->parts.is_rereading && row_has(&entry->row, COL_LOST))
		return;
	entry_add(entry, COL_LOST, MAX(row_integer(row, COL_LOST), 0));
	entry_add(entry, COL_CPU_NS, MAX(row_integer(row, COL_CPU_NS), 0));
	if (row_integer(row, COL_PEAK_MEMORY_BYTES) >=
	    row_integer(&entry->row, COL_PEAK_MEMORY_BYTES))
		entry_copy(entry, row, COL_PEAK_MEMORY_BYTES);
}

void totals_add(struct totals *totals, const struct row *row)
{
	struct row scoped = *row;

	if (row->kind == KIND_HEADER)
		add_header(totals, row);

	struct recording_total *recording = totals->current;

	if (recording) {
		row_set_text(&scoped, COL_RECORDING,
			     row_text(&recording->entry.row, COL_RECORDING));
		parts_add(&recording->parts, &scoped);
		cluster_add(totals->cluster, &recording->parts, &scoped);
		hang_signs_add(&totals->hang_signs, &scoped);
		if (row->kind == KIND_END)
			add_end(recording, row);
	}
	if (row->kind == KIND_REGION && !(recording && parts_had(&recording->parts, row)))
		row_set_integer(&scoped, COL_BYTES,
				(int64_t)placement_growth(&totals->placement, &scoped));
	placement_judge(&totals->placement, &scoped);
	add_row(totals, &scoped);
#define FOLD_ADD(name) name##_add(totals->name, totals, &scoped);
	FOLDS(FOLD_ADD)
}

void totals_finish(struct totals *totals)
{
	for (const struct entry *entry = totals->processes.entries; entry; entry = entry->hh.next)
		cluster_describe(totals->cluster, &entry->row);
	cluster_finish(totals->cluster);
	if (totals->whole)
		cluster_number_as(totals->cluster, totals->whole);
	ports_finish(totals->ports, &totals->thresholds);
#define FOLD_FINISH(name) name##_finish(totals->name, totals);
	FOLDS(FOLD_FINISH)
}

uint64_t recording_duration_ns(const struct recording_total *recording)
{
	return parts_duration_ns(&recording->parts);
}

static bool lacks_device_times(const struct totals *totals)
{
	static const char *const prefixes[] = { "cu", "cl", "acl", "rt" };

	/* A filter may have left out the intervals in which they were reported. */
	if (device_totals_exist(&totals->device) || totals->selection)
		return false;
	for (const struct entry *entry = totals->launches.entries; entry; entry = entry->hh.next) {
		const char *api = row_text(&entry->row, COL_API) ?: "";

		for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
			if (!strncmp(api, prefixes[i], strlen(prefixes[i])))
				return true;
	}
	return false;
}

static bool has_run(const struct totals *totals, const char *source)
{
	for (const struct entry *entry = totals->methods.entries; entry; entry = entry->hh.next)
		if (!strcmp(row_text(&entry->row, COL_SOURCE), source))
			return true;
	return false;
}

const char *totals_why_no_device_times(const struct totals *totals)
{
	if (!lacks_device_times(totals))
		return NULL;
	if (!has_run(totals, "inject"))
		return "they need a job started with record --inject";
	return has_run(totals, "device") ? "libstepscope.so reported none for these launches"
					 : "the device source was off; add -s +device";
}

static bool is_truncated(const struct totals *totals)
{
	const struct placement *placement = &totals->placement;

	return totals->recordings.dropped || totals->processes.dropped || totals->steps.dropped ||
	       totals->mappings.dropped || totals->launches.dropped || totals->ranges.dropped ||
	       totals->marks.dropped || totals->groups.dropped || totals->pending.dropped ||
	       totals->locality.threads.dropped || totals->locality.devices.dropped ||
	       totals->footprints.dropped || totals->ioctls.dropped || totals->notes.dropped ||
	       totals->losses.dropped || placement->matrix.dropped || placement->resident.dropped ||
	       placement->regions.dropped || placement->processes.dropped ||
	       placement->threads.dropped || placement->flows.dropped || totals->ports->dropped ||
	       totals->device.kernels.dropped || totals->device.copies.dropped ||
	       totals->gpus.devices.dropped || totals->gpus.processes.dropped;
}

struct overview totals_overview(const struct totals *totals)
{
	struct overview overview = {
		.processes = tally_count(&totals->processes) + totals->processes.dropped,
		.truncated = is_truncated(totals) || accesses_are_truncated(totals->accesses) ||
			     host_totals_are_truncated(&totals->host),
	};

	for (const struct entry *entry = totals->recordings.entries; entry;
	     entry = entry->hh.next) {
		const struct recording_total *recording = (const struct recording_total *)entry;
		const char *reason = row_text(&entry->row, COL_REASON);

		overview.duration_ns = MAX(overview.duration_ns, recording_duration_ns(recording));
		overview.lost += entry_amount(entry, COL_LOST);
		overview.cpu_ns += entry_amount(entry, COL_CPU_NS);
		overview.peak_memory_bytes =
			MAX(overview.peak_memory_bytes, entry_amount(entry, COL_PEAK_MEMORY_BYTES));
		overview.unfinished += !parts_are_complete(&recording->parts);
		overview.repeated += recording->parts.repeated;
		overview.failed += reason && !strcmp(reason, "error");
	}
	overview.lost = MAX(overview.lost, totals->lost);
	return overview;
}
