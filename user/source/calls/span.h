/* One call or marked range, from its beginning until it is written. */
#pragma once

#include "runtime/runtime.h"
#include "source/calls/frames.h"

#define NO_STEP (-1)

static inline bool call_can_hang(enum call_role role)
{
	return role == CALL_COLLECTIVE || role == CALL_SYNC || role == CALL_COPY;
}

struct span {
	struct process *process;
	struct process_label label;
	int tid;
	uint32_t epoch;
	int64_t step, start_ns;
	uint32_t bundle; /* as its first hit has them */
	struct lane *lane;
	const char *api;
	struct call call; /* its group is valid at the beginning only */
	int64_t group, sequence;
	bool own_sequence; /* the runtime's */
	bool is_marker;
	bool began_step;
	bool abandoned; /* its thread has been seen outside it */
	bool hidden;	/* by the name filter, or within another call that counts for it */

	/* While it is open. */
	struct arguments arguments;
	uint64_t stack;
	uint16_t caller;
	bool shares_id;
	const struct runtime *family; /* a range is closed by the runtime that opened it */
	enum step_phase phase;	      /* its own, or that of the span around it */
	struct host_span *device_range, *device_call; /* the device source's */
	struct span *prev, *next;		      /* its thread's, outermost first */
};
