/* Works out, once per file, which instructions to probe and what a hit on each means. */
#pragma once

#include "source/trace.h"
#include "target/code.h"

struct plan {
	uint64_t *offsets;
	uint32_t *recipes;
	size_t count;
};

/* How the search for one of the user's functions has gone so far. */
struct probe_outcome {
	bool found;
	char *searched; /* a file that was searched for it in vain, or NULL */
	char *refusal;	/* why a function of that name cannot be probed, or NULL */
};

struct plans;

struct plans *plans_new(const struct trace_settings *settings, int recipes_fd);
void plans_free(struct plans *plans);

/* The result lives as long as `plans`. `warning` receives a line to free(), or NULL. */
const struct plan *plans_for(struct plans *plans, const struct code_file *file, char **warning);

const struct probe_outcome *plans_outcome(const struct plans *plans, size_t probe);
