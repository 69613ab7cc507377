/* What each probe number stands for. Numbers are given out by one thread at a time, and read by
 * any. */
#pragma once

#include "runtime/runtime.h"
#include "source/trace.h"

struct binding {
	const char *name; /* outlives the trace */
	const struct runtime_function
		*function; /* NULL for a function of the user's, or Python's */
	const struct runtime *runtime;
	const char *launch_name; /* where --launch names this launch function too */
	bool timed;
	int64_t layout[LAYOUT_WORDS];
	struct recipe recipe;
};

struct bindings;

/* The user's probes get the first numbers, in their order. */
struct bindings *bindings_new(const struct trace_settings *settings, int recipes_fd);
void bindings_free(struct bindings *bindings);

/* The number of that binding, which is added if it is new; negative when the table is full. */
int bindings_add(struct bindings *bindings, const struct binding *binding);
const struct binding *bindings_get(const struct bindings *bindings, unsigned int number);
size_t bindings_count(const struct bindings *bindings);
