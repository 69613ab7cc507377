/* Sums what devices did into rows, and writes events. */
#include "source/device/device_rows.h"

#include <sys/param.h>

static const char *const categories[] = {
	[DEVICE_KERNEL] = "kernel",
	[DEVICE_COPY] = "copy",
	[DEVICE_FILL] = "fill",
	[DEVICE_COLLECTIVE] = "collective",
};

static const char *const runtime_names[] = {
	[DEVICE_CUPTI] = "cupti",
	[DEVICE_MSPTI] = "mspti",
	[DEVICE_OPENCL] = "opencl",
};

static const char *const directions[] = {
	[DEVICE_HOST_TO_DEVICE] = "host_to_device",
	[DEVICE_DEVICE_TO_HOST] = "device_to_host",
	[DEVICE_DEVICE_TO_DEVICE] = "device_to_device",
	[DEVICE_HOST_TO_HOST] = "host_to_host",
};

struct work_key {
	struct process_label process;
	const char *name;
	uint64_t stream;
	int64_t device; /* negative once folded */
	uint16_t category, runtime, direction, has_stream;
};

struct range_label {
	struct process_label process;
	const char *name, *domain;
};

struct collective_key {
	struct process_label process;
	const char *op, *datatype;
	int64_t group, step, size_class;
};

/* Of work or of collectives. */
struct time_sum {
	int64_t total_ns, max_ns, calls, bytes, sized_calls, shared_calls;
	int64_t numbered_calls, first_sequence, last_sequence;
};

struct range_sum {
	struct device_figures figures;
	int64_t calls;
};

static void merge_times(void *into, const void *from)
{
	struct time_sum *sum = into;
	const struct time_sum *part = from;

	sum->total_ns = saturating_sum(sum->total_ns, part->total_ns);
	sum->max_ns = MAX(sum->max_ns, part->max_ns);
	sum->calls += part->calls;
	sum->bytes = saturating_sum(sum->bytes, part->bytes);
	sum->sized_calls += part->sized_calls;
	sum->shared_calls += part->shared_calls;
	if (!part->numbered_calls)
		return;
	if (!sum->numbered_calls || part->first_sequence < sum->first_sequence)
		sum->first_sequence = part->first_sequence;
	sum->last_sequence = MAX(sum->last_sequence, part->last_sequence);
	sum->numbered_calls += part->numbered_calls;
}

/* Unknown numbers are negative. */
static struct time_sum one_call(int64_t duration_ns, int64_t bytes, int64_t sequence)
{
	return (struct time_sum){ .total_ns = duration_ns,
				  .max_ns = duration_ns,
				  .calls = 1,
				  .bytes = MAX(bytes, 0),
				  .sized_calls = bytes >= 0,
				  .numbered_calls = sequence >= 0,
				  .first_sequence = sequence,
				  .last_sequence = sequence };
}

static void begin_row(struct row *row, enum kind_id kind, struct process_label process, bool folded)
{
	row_init(row, kind);
	row_set_process(row, process);
	if (folded)
		row_set_boolean(row, COL_OTHER, true);
}

static void row_set_work(struct row *row, const struct work_key *key)
{
	row_set_text(row, COL_CATEGORY, categories[key->category]);
	row_set_text(row, COL_NAME, key->name);
	row_set_text(row, COL_RUNTIME, runtime_names[key->runtime]);
	row_set_known(row, COL_GPU, key->device);
	row_set_text(row, COL_DIRECTION, directions[key->direction]);
	if (key->has_stream)
		row_set_hex(row, COL_STREAM, key->stream);
}

/* First goes the stream; then the name; then the device and the process. */
static void fold_work(void *key_bytes, int times)
{
	struct work_key *key = key_bytes;

	key->stream = key->has_stream = 0;
	if (times > 1)
		key->name = NULL;
	if (times > 2) {
		key->device = -1;
		key->process = (struct process_label){ 0 };
	}
}

static void put_work(void *trace, const void *key_bytes, const void *value, bool folded)
{
	const struct work_key *key = key_bytes;
	const struct time_sum *sum = value;
	struct row row;

	begin_row(&row, KIND_DEVICE_WORK, key->process, folded);
	row_set_work(&row, key);
	row_set_integer(&row, COL_CALLS, sum->calls);
	row_set_known(&row, COL_BYTES, sum->sized_calls ? sum->bytes : -1);
	row_set_integer(&row, COL_DEVICE_TOTAL_NS, sum->total_ns);
	row_set_integer(&row, COL_DEVICE_MAX_NS, sum->max_ns);
	trace_put_interval(trace, &row);
}

static void fold_range(void *key_bytes, int times)
{
	struct range_label *key = key_bytes;

	key->name = key->domain = NULL;
	if (times > 1)
		key->process = (struct process_label){ 0 };
}

static void merge_range(void *into, const void *from)
{
	struct range_sum *sum = into;
	const struct range_sum *part = from;

	sum->calls += part->calls;
	figures_add(&sum->figures, &part->figures);
}

static void put_range(void *trace, const void *key_bytes, const void *value, bool folded)
{
	const struct range_label *key = key_bytes;
	const struct range_sum *sum = value;
	struct row row;

	begin_row(&row, KIND_RANGE, key->process, folded);
	row_set_text(&row, COL_NAME, key->name);
	row_set_text(&row, COL_DOMAIN, key->domain);
	row_set_integer(&row, COL_CALLS, 0);
	row_set_integer(&row, COL_RETURNS, 0);
	row_set_integer(&row, COL_UNFINISHED, 0);
	row_set_integer(&row, COL_UNTIMED, 0);
	row_set_integer(&row, COL_DEVICE_CALLS, sum->calls);
	row_set_figures(&row, &sum->figures);
	trace_put_interval(trace, &row);
}

/* As the host's calls are folded. */
static void fold_collective(void *key_bytes, int times)
{
	struct collective_key *key = key_bytes;

	key->datatype = NULL;
	key->step = key->size_class = -1;
	if (times > 1)
		key->group = -1;
	if (times > 2)
		key->process = (struct process_label){ 0 };
}

static void put_collective(void *trace, const void *key_bytes, const void *value, bool folded)
{
	const struct collective_key *key = key_bytes;
	const struct time_sum *sum = value;
	struct row row;

	begin_row(&row, KIND_COLLECTIVE, key->process, folded);
	row_set_text(&row, COL_OP, key->op);
	row_set_text(&row, COL_DATATYPE, key->datatype);
	row_set_known(&row, COL_GROUP, key->group);
	row_set_known(&row, COL_STEP, key->step);
	row_set_known(&row, COL_SIZE_CLASS_BYTES, key->size_class);
	row_set_integer(&row, COL_CALLS, 0);
	if (sum->calls) {
		row_set_integer(&row, COL_DEVICE_CALLS, sum->calls);
		row_set_known(&row, COL_DEVICE_BYTES,
			      sum->sized_calls == sum->calls ? sum->bytes : -1);
		row_set_integer(&row, COL_DEVICE_TOTAL_NS, sum->total_ns);
		row_set_integer(&row, COL_DEVICE_MAX_NS, sum->max_ns);
	}
	if (sum->numbered_calls && key->group >= 0) {
		row_set_integer(&row, COL_DEVICE_FIRST_SEQUENCE, sum->first_sequence);
		row_set_integer(&row, COL_DEVICE_LAST_SEQUENCE, sum->last_sequence);
	}
	if (sum->shared_calls)
		row_set_integer(&row, COL_DEVICE_SHARED_CALLS, sum->shared_calls);
	trace_put_interval(trace, &row);
}

static const struct sums_type per_work = {
	.key_size = sizeof(struct work_key),
	.value_size = sizeof(struct time_sum),
	.folds = 3,
	.fold = fold_work,
	.merge = merge_times,
	.put = put_work,
};

static const struct sums_type per_range = {
	.key_size = sizeof(struct range_label),
	.value_size = sizeof(struct range_sum),
	.folds = 2,
	.fold = fold_range,
	.merge = merge_range,
	.put = put_range,
};

static const struct sums_type per_collective = {
	.key_size = sizeof(struct collective_key),
	.value_size = sizeof(struct time_sum),
	.folds = 3,
	.fold = fold_collective,
	.merge = merge_times,
	.put = put_collective,
};

static int64_t bytes_of(const struct work *work, const struct host_span *call)
{
	if (call && call->bytes >= 0)
		return call->bytes;
	return work->bytes && work->bytes <= INT64_MAX ? (int64_t)work->bytes : -1;
}

static void put_event(struct trace *trace, const struct work_key *key, const struct work *work,
		      int64_t step, const struct host_span *call)
{
	struct row row;

	begin_row(&row, KIND_DEVICE_EVENT, key->process, false);
	row_set_work(&row, key);
	if (work->is_from_graph)
		row_set_boolean(&row, COL_GRAPH, true);
	if (work->correlation && work->correlation <= INT64_MAX)
		row_set_integer(&row, COL_CORRELATION, (int64_t)work->correlation);
	if (work->tid)
		row_set_integer(&row, COL_TID, work->tid);
	if (work->launch_ns >= trace->origin_ns)
		row_set_integer(&row, COL_LAUNCH_NS, trace_offset_ns(trace, work->launch_ns));
	if (work->clock_error_ns)
		row_set_integer(&row, COL_CLOCK_ERROR_NS, work->clock_error_ns);
	row_set_known(&row, COL_STEP, step);
	row_set_integer(&row, COL_START_NS, trace_offset_ns(trace, work->start_ns));
	row_set_integer(&row, COL_DURATION_NS, work->end_ns - work->start_ns);
	row_set_known(&row, COL_BYTES, bytes_of(work, call));
	if (call) {
		row_set_text(&row, COL_OP, call->op);
		row_set_known(&row, COL_GROUP, call->group);
		row_set_known(&row, COL_SEQUENCE, call->sequence);
	}
	trace_put_at(trace, &row, work->end_ns);
}

void device_rows_add_work(struct device_rows *rows, struct process_label process,
			  const struct work *work, int64_t step, const struct host_span *call)
{
	struct work_key key = { .process = process,
				.name = work->name,
				.stream = work->stream,
				.device = work->device,
				.category = work->category,
				.runtime = work->runtime,
				.direction = work->direction,
				.has_stream = true };
	struct time_sum part = one_call(work->end_ns - work->start_ns, bytes_of(work, call), -1);

	if ((work->category == DEVICE_KERNEL || work->category == DEVICE_COLLECTIVE) &&
	    !name_filter_passes(&rows->trace->settings->filter, work->name, NULL))
		return;
	merge_times(sums_value(rows->works, &key), &part);
	if (rows->trace->settings->events)
		put_event(rows->trace, &key, work, step, call);
}

void device_rows_add_range(struct device_rows *rows, struct process_label process,
			   const struct host_span *range, const struct device_figures *figures)
{
	struct range_label key = { process, range->name, range->domain };

	merge_range(sums_value(rows->ranges, &key), &(struct range_sum){ *figures, 1 });
}

void device_rows_add_collective(struct device_rows *rows, struct process_label process,
				const struct host_span *call, int64_t duration_ns)
{
	struct collective_key key = { process,	   call->op,   call->datatype,
				      call->group, call->step, call->size_class };
	struct time_sum part = duration_ns < 0 ? (struct time_sum){ .shared_calls = 1 }
					       : one_call(duration_ns, call->bytes, call->sequence);

	merge_times(sums_value(rows->collectives, &key), &part);
}

void device_rows_collect(struct device_rows *rows)
{
	sums_flush(rows->works, rows->trace);
	sums_flush(rows->ranges, rows->trace);
	sums_flush(rows->collectives, rows->trace);
}

void device_rows_init(struct device_rows *rows, struct trace *trace)
{
	*rows = (struct device_rows){
		.trace = trace,
		.works = sums_new(&per_work, trace->settings->max_keys),
		.ranges = sums_new(&per_range, trace->settings->max_keys),
		.collectives = sums_new(&per_collective, trace->settings->max_keys),
	};
}

void device_rows_clear(struct device_rows *rows)
{
	sums_free(rows->works);
	sums_free(rows->ranges);
	sums_free(rows->collectives);
}
