/*
 * Gathers what the sources saw in each step, in whatever order it arrives, and writes the step's
 * row one sweep after its end, when every thread's journal has been read.
 */
#pragma once

#include "source/trace.h"

enum step_counter {
	STEP_FIRST_TOUCH_BYTES,
	STEP_REMOTE_BYTES,
	STEP_MAPPINGS,
	STEP_LAUNCHES,
	STEP_IOCTLS,
	STEP_BUSY_NS,
	STEP_RETURNS, /* of the boundary function; busy_ns needs one for each step */
	STEP_COUNTERS
};

/* One step, or several that are summarised. */
struct step_span {
	uint32_t epoch;
	const char *boundary; /* outlives the trace */
	uint64_t first_step, steps;
	int64_t start_ns, end_ns;
	int64_t faults; /* negative where unknown */
	bool partial;
	uint64_t min_ns, max_ns;
	const uint32_t *buckets; /* BUCKET_COUNT of them, where steps > 1 */
};

struct ledger *ledger_new(struct trace *trace);
void ledger_free(struct ledger *ledger);

/* A counter that no running source measures is absent from the rows, not 0. */
void ledger_measure(struct ledger *ledger, enum step_counter counter);

void ledger_count(struct ledger *ledger, struct process *process, uint32_t epoch,
		  enum step_counter counter, uint64_t amount);
void ledger_close(struct ledger *ledger, struct process *process, const struct step_span *span);

/* To be called after each periodic sweep. Writes the steps that had ended at the previous call. */
void ledger_tick(struct ledger *ledger);
