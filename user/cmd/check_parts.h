/* The parts of `check`, each of which fills in sections of the list. */
#pragma once

#include "cmd/record_options.h"
#include "output/checklist.h"

/* What starting the sources has shown about the kernel. */
struct trial {
	bool loaded;   /* the tracker was accepted */
	char *refusal; /* or why not, to free(); NULL where it was not tried */
	bool by_fentry, by_tracepoint;
};

/* Starts and stops the chosen sources, for no target. */
struct trial check_sources(struct checklist *list, const struct record_options *options);

/* Without `for_tracing`, it leaves out what only the sources with a target need. */
void check_system(struct checklist *list, const struct trial *trial, bool for_tracing);

/* Looks at the target's processes and their descendants, from outside. */
void check_job(struct checklist *list, const struct record_options *options);
