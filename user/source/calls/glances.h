/* Finds where the threads of some processes are, from their stacks. It runs off the main loop. */
#pragma once

#include "runtime/runtime.h"
#include "source/stacks/naming.h"
#include "target/tracker.h"

#define GLANCE_MAX_CALLS 16

/* A thread within a collective, a wait or a copy. */
struct found_call {
	int tid;
	const struct runtime_function *function;
};

struct glance {
	uint32_t key;
	pid_t pid;
	bool all_threads; /* else only the main one, and those in `calls` */

	/* The result. Calls that are passed in are kept only if their threads are still there. */
	struct found_call calls[GLANCE_MAX_CALLS];
	size_t call_count;
	struct named_site main; /* without frames where the stack could not be taken */
	bool stopped;
};

struct glances {
	struct glance *items;
	size_t count, capacity;
	int64_t ended_ns;
	struct glance_tools *tools;
};

/* Returns NULL with errno set if the kernel refuses. */
struct glances *glances_new(struct tracker *tracker);
void glances_clear(struct glances *glances);

/* For worker_new(). */
void glances_take(void *glances);
void glances_free(void *glances);
