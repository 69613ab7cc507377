/* One side of a comparison: the totals of its recordings, and its measures over time. */
#include "analysis/diff/run.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "analysis/heap_totals.h"
#include "analysis/numa/remote.h"
#include "model/alloc.h"

/* Keeps sums of times from overflowing. It is in the year 2116. */
#define LATEST_NS (INT64_MAX / 2)
#define MOST_SLOTS 65536
/* Of one rule. One that a shorter list left out would seem to have gone away. */
#define MOST_FINDINGS 512

static const struct counted {
	enum column_id of_step;
	const char *source; /* that writes the rows below; NULL where only steps count it */
	enum kind_id kind;
	enum column_id column;
} counted[RUN_COUNTS] = {
	[RUN_ALLOCATIONS] = { COL_ALLOCATIONS, "heap", KIND_HEAP, COL_ALLOCATIONS },
	[RUN_ALLOCATED_BYTES] = { COL_ALLOCATED_BYTES, "heap", KIND_HEAP, COL_BYTES },
	[RUN_FAULTS] = { .of_step = COL_FAULTS },
	[RUN_FIRST_TOUCH] = { COL_FIRST_TOUCH_BYTES, "memory", KIND_FIRST_TOUCH, COL_BYTES },
};

struct run *run_new(const char *name, const struct thresholds *thresholds)
{
	struct run *run = alloc_zeroed(1, sizeof(*run));

	run->name = name;
	run->totals = totals_new();
	run->totals->thresholds = *thresholds;
	run->totals->top = MOST_FINDINGS;
	return run;
}

void run_free(struct run *run)
{
	if (!run)
		return;
	for (struct run_steps *steps = run->steps; steps < run->steps + run->boundary_count;
	     steps++) {
		free(steps->boundary);
		ratio_series_clear(&steps->duration);
		ratio_series_clear(&steps->device_busy);
		ratio_series_clear(&steps->device_idle);
		step_times_clear(&steps->times);
		for (enum run_count id = 0; id < RUN_COUNTS; id++)
			ratio_series_clear(&steps->counts[id]);
	}
	for (enum run_count id = 0; id < RUN_COUNTS; id++)
		ratio_series_clear(&run->rates[id]);
	ratio_series_clear(&run->remote_share);
	ratio_series_clear(&run->gpu_utilization);
	totals_free(run->totals);
	free(run);
}

static int64_t within_time(int64_t time_ns)
{
	return MIN(MAX(time_ns, 0), LATEST_NS);
}

static double amount_of(const struct row *row, enum column_id column)
{
	return (double)MAX(row_integer(row, column), 0);
}

static void mark_estimate(struct ratio_series *series, const struct row *row)
{
	series->estimated |=
		row_boolean(row, COL_ESTIMATED) || row_boolean(row, COL_HEAP_ESTIMATED);
	series->at_least |= row_boolean(row, COL_AT_LEAST);
}

/* Idle rows are omitted, so the time of a rate comes from the file, not from its rows. */
static void end_file(struct run *run)
{
	const struct run_file *file = &run->file;
	int64_t length_ns = file->last_ns - file->start_ns;
	int64_t slot_ns = MAX(file->interval_ns, length_ns / MOST_SLOTS);

	for (int64_t at = 0; at < length_ns; at += slot_ns) {
		struct observation when = { file->start_ns + at, slot_ns, 1, file->number };

		for (enum run_count id = 0; id < RUN_COUNTS; id++)
			if (file->counts[id])
				ratio_series_add(&run->rates[id], &when, 0,
						 (double)MIN(slot_ns, length_ns - at) / 1e9);
	}
}

static bool has_source(const struct row *header, const char *name)
{
	const json_t *sources = row_array(header, COL_SOURCES);

	for (size_t i = 0; name && i < json_array_size(sources); i++) {
		const json_t *source = json_array_get(sources, i);
		const char *own = json_string_value(json_object_get(source, "name"));

		if (own && !strcmp(own, name))
			return json_object_get(source, "method");
	}
	return false;
}

static void begin_file(struct run *run, const struct row *header)
{
	struct run_file *file = &run->file;

	end_file(run);
	file->number++;
	file->start_ns = file->last_ns = within_time(header->timestamp_ns);
	file->interval_ns = MAX(within_time(row_integer(header, COL_INTERVAL_NS)), 1);
	for (enum run_count id = 0; id < RUN_COUNTS; id++)
		file->counts[id] = has_source(header, counted[id].source);
}

/* The interval of the file in which most of the row's lies. */
static struct observation interval_of(const struct run_file *file, const struct row *row)
{
	int64_t middle_ns =
		within_time(row->timestamp_ns) - within_time(row_integer(row, COL_INTERVAL_NS)) / 2;
	int64_t since_ns = MAX(within_time(middle_ns) - file->start_ns, 0);

	return (struct observation){ file->start_ns + since_ns - since_ns % file->interval_ns,
				     file->interval_ns, 1, file->number };
}

static struct run_steps *steps_named(struct run *run, const char *boundary)
{
	for (size_t i = 0; i < run->boundary_count; i++)
		if (!strcmp(run->steps[i].boundary, boundary))
			return &run->steps[i];
	if (run->boundary_count == RUN_BOUNDARIES)
		return NULL;
	run->steps[run->boundary_count].boundary = alloc_string(boundary);
	return &run->steps[run->boundary_count++];
}

static void add_times(struct step_times *times, const struct row *row,
		      const struct observation *when)
{
	const struct histogram *histogram = row_histogram(row, COL_HISTOGRAM);

	if (when->samples == 1) {
		step_times_add(times,
			       (struct step_time){ when->start_ns, (double)when->span_ns, 1 },
			       false);
		return;
	}
	for (unsigned int i = 0; histogram && i < BUCKET_COUNT; i++)
		if (histogram->counts[i])
			step_times_add(
				times,
				(struct step_time){ when->start_ns,
						    (double)(bucket_low(i) + bucket_low(i + 1)) / 2,
						    (double)histogram->counts[i] },
				true);
}

/* A summarised row does not say what its partial step did, so it is left out whole. */
static void add_step(struct run *run, const struct row *row)
{
	int64_t count = row_integer(row, COL_STEPS);

	if (count < 1 || row_boolean(row, COL_PARTIAL) || !row_text(row, COL_BOUNDARY))
		return;

	struct run_steps *steps = steps_named(run, row_text(row, COL_BOUNDARY));
	int64_t start_ns = MIN(MAX(row_integer(row, COL_START_NS), -LATEST_NS), LATEST_NS);
	struct observation when = { within_time(run->file.start_ns + start_ns),
				    within_time(row_integer(row, COL_DURATION_NS)), count,
				    run->file.number };

	if (!steps)
		return;
	ratio_series_add(&steps->duration, &when, (double)when.span_ns, (double)count);
	add_times(&steps->times, row, &when);
	if (row_has(row, COL_DEVICE_BUSY_NS) && row_has(row, COL_DEVICE_IDLE_NS)) {
		ratio_series_add(&steps->device_busy, &when, amount_of(row, COL_DEVICE_BUSY_NS),
				 (double)count);
		ratio_series_add(&steps->device_idle, &when, amount_of(row, COL_DEVICE_IDLE_NS),
				 (double)count);
	}
	for (enum run_count id = 0; id < RUN_COUNTS; id++) {
		if (!row_has(row, counted[id].of_step))
			continue;
		ratio_series_add(&steps->counts[id], &when, amount_of(row, counted[id].of_step),
				 (double)count);
		if (counted[id].kind == KIND_HEAP)
			mark_estimate(&steps->counts[id], row);
	}
}

static void add_remote(struct run *run, const struct row *row, const struct observation *when)
{
	struct row judged = *row;
	double bytes = amount_of(row, COL_BYTES);

	if (run->totals->current)
		row_set_text(&judged, COL_RECORDING,
			     row_text(&run->totals->current->entry.row, COL_RECORDING));
	placement_judge(&run->totals->placement, &judged);
	ratio_series_add(&run->remote_share, when, row_is_remote(&judged) ? bytes : 0, bytes);
}

static void add_gpu(struct run *run, const struct row *row, const struct observation *when)
{
	double time_ns = amount_of(row, COL_INTERVAL_NS);
	const char *sampled = row_text(row, COL_SAMPLED);

	if (!row_has(row, COL_UTILIZATION))
		return;
	ratio_series_add(&run->gpu_utilization, when,
			 fmin(fmax(row_real(row, COL_UTILIZATION), 0), 1) * time_ns, time_ns);
	for (const char *at = sampled; at && (at = strstr(at, "utilization")); at++)
		run->gpu_utilization.estimated |= at == sampled || at[-1] == ',';
}

static void add_interval(struct run *run, const struct row *row)
{
	struct observation when = interval_of(&run->file, row);

	if (row->kind == KIND_GPU)
		add_gpu(run, row, &when);
	if (row->kind == KIND_FIRST_TOUCH)
		add_remote(run, row, &when);
	for (enum run_count id = 0; id < RUN_COUNTS; id++) {
		if (kind_counted_as(row) != counted[id].kind)
			continue;
		run->file.counts[id] = true;
		ratio_series_add(&run->rates[id], &when, amount_of(row, counted[id].column), 0);
		mark_estimate(&run->rates[id], row);
	}
}

void run_add(struct run *run, const struct row *row)
{
	struct run_file *file = &run->file;

	totals_add(run->totals, row);
	if (row->kind == KIND_HEADER)
		begin_file(run, row);
	if (!file->number)
		return;
	file->last_ns = MAX(file->last_ns, within_time(row->timestamp_ns));
	if (row->kind == KIND_END)
		file->last_ns = file->start_ns + within_time(row_integer(row, COL_DURATION_NS));
	else if (row->kind == KIND_STEP)
		add_step(run, row);
	else if (row->kind == KIND_PORT && row_has(row, COL_UTILIZATION))
		run->port_reading_ns += (amount_of(row, COL_INTERVAL_NS) - run->port_reading_ns) /
					++run->port_readings;
	else if (row->kind == KIND_HEAP || row->kind == KIND_FIRST_TOUCH || row->kind == KIND_GPU)
		add_interval(run, row);
}

void run_finish(struct run *run)
{
	end_file(run);
	totals_finish(run->totals);
	for (size_t i = 0; i < run->boundary_count; i++)
		step_times_sort(&run->steps[i].times);
}

size_t run_ranks(const struct run *run)
{
	struct interner ranks = { 0 };

	for (const struct entry *process = run->totals->processes.entries; process;
	     process = process->hh.next) {
		int64_t rank = row_integer(&process->row, COL_RANK);

		if (row_has(&process->row, COL_RANK))
			interner_get(&ranks, &rank, sizeof(rank));
	}

	size_t count = ranks.count;

	interner_clear(&ranks);
	return count;
}
