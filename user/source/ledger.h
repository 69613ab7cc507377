/*
 * Gathers what the sources saw in each step, in whatever order it arrives, and writes the step's
 * row one sweep after its end, when every thread's journal has been read; later where the device's
 * work in it is still due.
 */
#pragma once

#include "source/trace.h"

/* X(name): a counter that is summed into the step's column of that name. */
/* clang-format off */
#define STEP_COLUMNS(X) \
	X(FIRST_TOUCH_BYTES) X(REMOTE_BYTES) X(MAPPINGS) X(LAUNCHES) X(IOCTLS) \
	X(COLLECTIVES) X(COLLECTIVE_BYTES) X(TOKENS) X(ALLOCATIONS) X(ALLOCATED_BYTES) \
	X(DATA_LOADING_NS) X(FORWARD_NS) X(BACKWARD_NS) X(OPTIMIZER_NS) \
	X(COMMUNICATION_NS) X(DEVICE_WAIT_NS) X(OTHER_NS) \
	X(ON_CPU_NS) X(WAITING_FOR_CPU_NS) X(BLOCKED_NS) X(ROUND_TRIPS) \
	X(TASK_CLOCK_NS) X(CONTEXT_SWITCHES) X(CPU_MIGRATIONS) \
	X(CYCLES) X(INSTRUCTIONS) X(NODE_MISSES) X(COUNTERS_LAG_NS)
/* clang-format on */

enum step_counter {
#define STEP_COUNTER(name) STEP_##name,
	STEP_COLUMNS(STEP_COUNTER)
#undef STEP_COUNTER
	STEP_BUSY_NS,
	STEP_RETURNS, /* of the boundary function; busy_ns needs one for each step */
	STEP_FORWARD_INFERRED,
	STEP_COUNTERS
};

/* One step, or several that are summarised. */
struct step_span {
	uint32_t epoch;
	const char *boundary; /* outlives the trace */
	uint64_t first_step, steps;
	int64_t start_ns, end_ns;
	int64_t faults; /* negative where unknown */
	int tid;	/* of the stepping thread; 0 where unknown */
	bool partial;
	uint64_t min_ns, max_ns;
	const uint32_t *buckets; /* BUCKET_COUNT of them, where steps > 1 */
};

struct ledger *ledger_new(struct trace *trace);
void ledger_free(struct ledger *ledger);

/* A counter is in the rows of the steps that it was counted in, and after this call in all. */
void ledger_measure(struct ledger *ledger, enum step_counter counter);

void ledger_count(struct ledger *ledger, struct process *process, uint32_t epoch,
		  enum step_counter counter, uint64_t amount);

/* Which thread's time counts is known only when the step closes. */
void ledger_count_ioctl(struct ledger *ledger, struct process *process, uint32_t epoch, int tid,
			uint64_t duration_ns);
void ledger_close(struct ledger *ledger, struct process *process, const struct step_span *span);

/* To be called after each periodic sweep. Writes the steps that had ended at the previous call. */
void ledger_tick(struct ledger *ledger);
