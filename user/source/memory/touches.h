/* Gives runs of touched pages their regions, and sums them into first_touch rows. */
#pragma once

#include "source/memory/spaces.h"

struct touches;

struct touches *touches_new(struct trace *trace, struct spaces *spaces, bool knows_affinity);
void touches_free(struct touches *touches);

void touches_add(struct touches *touches, struct process *process, int tid,
		 const struct journal_entry *run, uint32_t skipped);

/*
 * Pages that a mapping call populates wait for it to return, since only then is there a region.
 * This ends the wait for one thread's, or with `tid` 0 for all of a process's.
 */
void touches_settle(struct touches *touches, struct process *process, int tid);

/* Pages wait, for a time, for their site and for the name of their global array. */
void touches_sweep(struct touches *touches);
/* Returns when none waits any more. */
void touches_finish(struct touches *touches);

void touches_collect(struct touches *touches);
