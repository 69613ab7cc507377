/* The way out for sources' rows. */
#include "source/trace.h"

#include <stdarg.h>
#include <stdio.h>

#include "model/clock.h"
#include "model/message.h"
#include "source/node/job_labels.h"

#define NOTE_BYTES 2048

void trace_put_at(struct trace *trace, struct row *row, int64_t time_ns)
{
	row->timestamp_ns = trace->origin_realtime_ns + (time_ns - trace->origin_ns);
	row->host = trace->host;
	trace->sink.put(trace->sink.context, row);
}

int64_t trace_offset_ns(const struct trace *trace, int64_t time_ns)
{
	return time_ns > trace->origin_ns ? time_ns - trace->origin_ns : 0;
}

bool trace_has_step_probe(const struct trace *trace)
{
	for (size_t i = 0; i < trace->settings->probe_count; i++)
		if (trace->settings->probes[i].role == PROBE_STEP)
			return true;
	return false;
}

void trace_put_interval(struct trace *trace, struct row *row)
{
	row_set_integer(row, COL_INTERVAL_NS, trace->interval_ns);
	trace_put_at(trace, row, trace->interval_end_ns);
}

void trace_put_node(struct trace *trace, struct row *row, int64_t since_ns, int64_t until_ns)
{
	/* The sources read on during a pause, so the first row after it covers one interval. */
	if (trace->job_labels && !job_labels_set(trace->job_labels, row) &&
	    trace->settings->only_with_job)
		return;
	row_set_integer(row, COL_INTERVAL_NS, until_ns - since_ns);
	trace_put_at(trace, row, until_ns);
}

void row_set_process(struct row *row, struct process_label label)
{
	if (!label.key)
		return;
	row_set_integer(row, COL_PID, label.pid);
	row_set_integer(row, COL_KEY, label.key);
}

void row_set_known(struct row *row, enum column_id column, int64_t value)
{
	if (value >= 0)
		row_set_integer(row, column, value);
}

static void set_identity(struct row *row, const struct identity *identity)
{
	row_set_known(row, COL_RANK, identity->rank);
	row_set_known(row, COL_LOCAL_RANK, identity->local_rank);
	row_set_known(row, COL_WORLD_SIZE, identity->world_size);
	row_set_text(row, COL_JOB, identity->job);
	row_set_text(row, COL_CONTAINER, identity->container);
	row_set_text(row, COL_CONTAINER_NAME, identity->container_name);
	row_set_text(row, COL_POD, identity->pod);
	row_set_text(row, COL_POD_NAMESPACE, identity->pod_namespace);
	row_set_text(row, COL_CGROUP, identity->cgroup);
}

struct process_label trace_label(struct trace *trace, struct process *process)
{
	struct process_label label = { process->key, process->pid };
	struct row row;

	if (process->row_written)
		return label;
	process->row_written = true;
	if (process->shared)
		process->shared->has_row = true;
	row_init(&row, KIND_PROCESS);
	row_set_process(&row, label);
	row_set_integer(&row, COL_NS_PID, process->ns_pid);
	row_set_text(&row, COL_COMM, process->comm);
	row_set_text(&row, COL_ORIGIN, process_origin_name(process));
	if (process->parent_key)
		row_set_integer(&row, COL_PARENT_KEY, process->parent_key);
	set_identity(&row, &process->identity);
	trace_put_at(trace, &row,
		     process->start_ns > trace->origin_ns ? process->start_ns : trace->origin_ns);
	return label;
}

void trace_put_blind(struct trace *trace, uint32_t key, const char *name, int64_t since_ns,
		     int64_t until_ns)
{
	struct process *process = tracker_find(trace->tracker, key);
	struct row row;

	if (since_ns < trace->origin_ns)
		since_ns = trace->origin_ns;
	if (!process || until_ns < since_ns)
		return;
	row_init(&row, KIND_BLIND);
	row_set_process(&row, trace_label(trace, process));
	row_set_text(&row, COL_NAME, name);
	row_set_integer(&row, COL_START_NS, since_ns - trace->origin_ns);
	row_set_integer(&row, COL_DURATION_NS, until_ns - since_ns);
	trace_put_at(trace, &row, until_ns);
}

void trace_say(struct trace *trace, const char *source, bool now, const char *format, ...)
{
	char text[NOTE_BYTES];
	va_list arguments;
	struct row row;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	if (now)
		message("%s", text);

	row_init(&row, KIND_NOTE);
	row_set_text(&row, COL_SOURCE, source);
	row_set_text(&row, COL_MESSAGE, text);
	trace_put_at(trace, &row, monotonic_ns());
}
