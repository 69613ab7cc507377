/* What a source works with: the settings, the target, and the way out for its rows. */
#pragma once

#include <stdint.h>

#include "model/row.h"
#include "probe/programs.h"
#include "probe/spec.h"
#include "source/name_filter.h"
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
	unsigned int named_sources; /* a bit for each that -s asked for by name */
	enum method method;
	struct tracker_limits limits;
	int64_t interval_ns;
	uint32_t max_keys;
	uint32_t max_step_rate;
	uint32_t sample_rate; /* 0 for the default */
	uint32_t max_stacks;  /* copies a second, for each purpose */
	uint32_t max_blocks;  /* live ones of the heap, in all processes */
	uint32_t heap_period; /* calls between the library's samples; 0 to fit it to the job */
	double max_overhead;  /* as a share of the time; 0 for no limit */
	bool windowed;
	uint64_t first_step, steps; /* the window; 0 steps for no end */
	bool events, time_launches, operators;
	bool access_by_pmu;
	uint64_t gpu_fields;	 /* GPU_BIT()s; 0 for the default */
	const char *fabric_port; /* ADAPTER[:PORT], or NULL */
	uint32_t fabric_rate;	 /* queries a second; 0 for the default */
	bool only_with_job;
	bool runtimes; /* recognise them */
	bool inject;   /* the command gets libstepscope.so */
	struct name_filter filter;
	struct probe *probes;
	size_t probe_count, probe_capacity;
};

struct trace {
	const struct trace_settings *settings;
	const struct target *target;
	struct tracker *tracker; /* NULL without a target */
	struct ledger *ledger;
	struct governor *governor;	   /* NULL without --max-overhead or a target */
	struct bindings *bindings;	   /* NULL while the calls source is off */
	struct spaces *spaces;		   /* NULL while the memory source is off */
	struct stacks *stacks;		   /* NULL while the stacks source is off */
	struct channels *channels;	   /* NULL without a target */
	struct device_times *device_times; /* NULL while the device source is off */
	char *refusal; /* left by a start() that can explain its failure; the caller takes it */
	struct open_devices *open_devices; /* NULL while the numa source is off */
	struct job_labels *job_labels;	   /* NULL while no source of the node runs */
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

/* A CLOCK_MONOTONIC time as start_ns has it. */
int64_t trace_offset_ns(const struct trace *trace, int64_t time_ns);

bool trace_has_step_probe(const struct trace *trace);

/* Stamps a row with a CLOCK_MONOTONIC time, and writes it. */
void trace_put_at(struct trace *trace, struct row *row, int64_t time_ns);

/* Writes a row that covers the interval. */
void trace_put_interval(struct trace *trace, struct row *row);

/*
 * Writes a row of the node's counters, which were read at these two times, with its job. A gpu row
 * gets those of the gpu_process rows of its device that came just before it.
 */
void trace_put_node(struct trace *trace, struct row *row, int64_t since_ns, int64_t until_ns);

/* Says that a process's calls in `name`, which may be NULL, were not seen for a time. */
void trace_put_blind(struct trace *trace, uint32_t key, const char *name, int64_t since_ns,
		     int64_t until_ns);

/* Records a warning that can wait for the summary. */
#define trace_remark(trace, source, ...) trace_say(trace, source, false, __VA_ARGS__)
/* Also prints it now. */
#define trace_note(trace, source, ...) trace_say(trace, source, true, __VA_ARGS__)

void trace_say(struct trace *trace, const char *source, bool now, const char *format, ...)
	__attribute__((format(printf, 4, 5)));
