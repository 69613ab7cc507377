/* What a source works with: the settings, the target, and the way out for its rows. */
#pragma once

#include <stdint.h>

#include "model/row.h"
#include "probe/programs.h"
#include "probe/spec.h"
#include "target/nodes.h"
#include "target/tracker.h"

enum probe_role {
	PROBE_STEP,
	PROBE_LAUNCH,
	PROBE_RANGE,
};

/* A function that the user asked for. */
struct probe {
	enum probe_role role;
	struct spec spec;
};

struct trace_settings {
	enum method method;
	struct tracker_limits limits;
	uint32_t max_keys;
	uint32_t max_step_rate;
	struct probe *probes;
	size_t probe_count, probe_capacity;
};

struct trace {
	const struct trace_settings *settings;
	const struct target *target;
	struct tracker *tracker;
	struct ledger *ledger;
	struct nodes nodes;
	struct row_sink sink;
	char host[256];

	/* One moment by both clocks. Rows are stamped from these, so a clock step reorders nothing.
	 */
	int64_t origin_ns, origin_realtime_ns;
	/* The interval that is being written. */
	int64_t interval_ns, interval_end_ns;
};

/* A process as rows name it, which stays valid when the process is gone. All 0 for none. */
struct process_label {
	uint32_t key;
	int pid;
};

/* Writes the process's own row if this is the first that is said of it. */
struct process_label trace_label(struct trace *trace, struct process *process);

void row_set_process(struct row *row, struct process_label label);

/* Leaves the column absent for a negative value. */
void row_set_known(struct row *row, enum column_id column, int64_t value);

/* Stamps a row with a CLOCK_MONOTONIC time, and writes it. */
void trace_put_at(struct trace *trace, struct row *row, int64_t time_ns);

/* Writes a row that covers the interval. */
void trace_put_interval(struct trace *trace, struct row *row);

/* Prints a warning, and records it. */
void trace_note(struct trace *trace, const char *source, const char *format, ...)
	__attribute__((format(printf, 3, 4)));
