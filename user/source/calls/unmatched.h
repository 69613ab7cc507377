/* Tells the user about the functions that were asked for and not found. */
#pragma once

#include "source/calls/plans.h"

/* At the attach. Prints the first error and returns false, or notes the probes that wait. */
bool unmatched_check(struct trace *trace, const struct plans *plans, struct inspector *inspector,
		     struct bpf_program *lister);

/* At the end. Notes the probes that waited in vain. */
void unmatched_report(struct trace *trace, const struct plans *plans);

/* At the end of a trace without steps. `hints` are SPECs that may do, and end at NULL. */
void unmatched_steps(struct trace *trace, struct inspector *inspector, struct bpf_program *lister,
		     const char *const *hints);
