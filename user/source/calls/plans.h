/* Works out, once per file, which instructions to probe and what a hit on each means. */
#pragma once

#include "source/probing/plan.h"
#include "source/trace.h"
#include "target/code.h"

/* How the search for one of the user's functions has gone so far. */
struct probe_outcome {
	bool found;
	char *searched; /* a file that was searched for it in vain, or NULL */
	char *unread;	/* one whose search took too long, or NULL */
	char *refusal;	/* why a function of that name cannot be probed, or NULL */
};

struct plans;

/* `warn` takes over the text. */
struct plans *plans_new(const struct trace *trace, struct inspector *inspector,
			void (*warn)(void *context, char *text), void *context);
void plans_free(struct plans *plans);

/* The result lives until the next call. */
const struct plan *plans_for(struct plans *plans, const struct code_file *file, int root_fd);

const struct probe_outcome *plans_outcome(const struct plans *plans, size_t probe);
