/* What NCCL and HCCL share: calls that put a collective on a device's stream. */
#pragma once

#include "runtime/runtime.h"

/* A collective's values. Later ones are the library's own. */
enum {
	QUEUED_COMM,
	QUEUED_STREAM,
	QUEUED_COUNT,
	QUEUED_TYPE,
	QUEUED_PEER,
	QUEUED_VALUES
};

/* For a function's detail. */
enum {
	QUEUED_AMONG_ALL,
	QUEUED_BETWEEN_TWO
};

struct element_type {
	const char *name; /* NULL for a number that is unused */
	int64_t bytes;
};

/* clang-format off */
/* Arguments are numbered from 1, and 0 stands for one that the function lacks. */
#define IF_PRESENT(number, width) \
	{ (number) ? FROM_ARGUMENT : FROM_NOWHERE, number, width, false, 0 }

/* The stream follows the communicator. */
#define QUEUED(decoder, name, operation, pattern, nesting, comm, count, type, peer)                \
	{ .symbol = (name), .op = (operation), .role = CALL_COLLECTIVE, .timing = CALL_TIMED,      \
	  .phase = STEP_PHASE_COMMUNICATION, .detail = (pattern), .layer = (nesting),              \
	  .decode = (decoder), .recipe.values = { ARGUMENT(comm, 8), ARGUMENT((comm) + 1, 8),      \
		IF_PRESENT(count, 8), IF_PRESENT(type, 4), IF_PRESENT(peer, 4) } }

/* Within a group the calls are only noted, and its end does their work. */
#define GROUP_END(name) \
	{ .symbol = (name), .role = CALL_RANGE, .timing = CALL_TIMED, .phase = STEP_PHASE_COMMUNICATION }
/* clang-format on */

/* `runtime` names the groups, by its address too. */
void decode_queued(struct subject *subject, const struct arguments *arguments, struct call *call,
		   const char *runtime, const struct element_type *types, size_t type_count);
