/* A source of rows. Each is a constant in its own folder, listed in source/sources.c. */
#pragma once

#include "source/trace.h"

#define MAX_BLIND 12

/* What the header says of a source that runs. */
struct source_status {
	const char *method;
	const char *blind[MAX_BLIND]; /* what it cannot see; ends at the first NULL */
};

static inline void status_add_blind(struct source_status *status, const char *what)
{
	size_t count = 0;

	while (status->blind[count])
		count++;
	status->blind[count] = what;
}

/* The part of a journal entry that has not been passed on before. */
struct news {
	struct process *process;
	int tid;
	struct journal_entry entry;
	uint32_t skipped; /* events at the entry's start that were, and are not in its count */
	const struct journal_values *values; /* those that follow it */
	size_t value_entries;
};

/* `state` is what start() returned. Every function but start() and stop() may be NULL. */
struct source {
	const char *name;
	bool on_request;    /* not among the defaults */
	bool of_node;	    /* it reads the node's counters, with no target, tracker or privilege */
	bool takes_stacks;  /* the stacks source comes with it */
	bool adds_to_steps; /* it follows the calls source, and is off without it */
	unsigned int records; /* a bit for each type of record that event() takes */
	unsigned int units;   /* a bit for each unit that it counts; entry() takes those */

	/* Why it has nothing to do with these settings, or NULL. */
	const char *(*check)(const struct trace_settings *settings);
	/* For one that runs even while its devices are missing: says that they are, or NULL. */
	const char *(*absence)(void);
	/* Loads and attaches by that method. Returns NULL with errno set if the kernel refuses. */
	void *(*start)(struct trace *trace, enum method method, struct source_status *status);

	void (*process_began)(void *state, struct process *process);
	void (*process_ended)(void *state, struct process *process);
	void (*process_forgotten)(void *state, struct process *process);
	void (*event)(void *state, struct process *process, const struct record *record,
		      size_t size);
	void (*entry)(void *state, const struct news *news);

	/* Whether all that the user asked for has been recorded. */
	bool (*is_done)(void *state);
	/* Returns when it is ready for all of the target as it is now. */
	void (*prepare)(void *state);
	/* Whether the user's request can be met; prints why not. */
	bool (*verify)(void *state);
	/* Just after counting has started. */
	void (*begin)(void *state);
	/* At least once a second, before the tracker's sweep. */
	void (*sweep)(void *state);
	/* After it: all that happened before `until_ns` has been passed in. */
	void (*swept)(void *state, int64_t until_ns);
	/* Writes the interval's rows. */
	void (*collect)(void *state);
	/* After the last sweep, before the last collect(). */
	void (*finish)(void *state);
	/* After the last collect(). */
	void (*conclude)(void *state);
	/* Probe hits that the kernel skipped, since the start. */
	uint64_t (*missed)(void *state);
	void (*stop)(void *state);
};

/* In the order in which they start: one may use those before it. */
/* clang-format off */
#define SOURCES(X) \
	X(stacks) \
	X(memory) \
	X(numa) \
	X(access) \
	X(ioctl) \
	X(calls) \
	X(device) \
	X(python) \
	X(cpu) \
	X(heap) \
	X(counters) \
	X(gpu) \
	X(rdma) \
	X(host) \
	X(fabric)
/* clang-format on */

#define SOURCE_DECLARATION(name) extern const struct source name##_source;
SOURCES(SOURCE_DECLARATION)

#define SOURCE_INDEX(name) SOURCE_##name,
enum {
	SOURCES(SOURCE_INDEX) SOURCE_COUNT
};

extern const struct source *const sources[SOURCE_COUNT];
