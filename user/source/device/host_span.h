/* A stretch of a thread's time, to which the work that it launches is attributed. */
#pragma once

#include <utlist.h>

#include "source/device/occupancy.h"

#define STILL_OPEN INT64_MAX

enum host_role {
	HOST_RANGE,
	HOST_BACKWARD,	 /* the thread waits while others launch for it */
	HOST_COLLECTIVE, /* a call that puts one on a stream */
	HOST_GROUP_END,	 /* launches what the calls before it only noted */
};

struct host_span {
	enum host_role role;
	int tid;
	int64_t start_ns, end_ns;
	bool is_spoilt; /* its end, or some of its work, is not known */

	/* A range's. */
	const char *name, *domain;
	struct occupancy occupancy;

	/* A collective's. Unknown numbers are negative. */
	const char *op, *datatype;
	int64_t group, step, size_class, bytes, sequence;
	uint64_t stream;

	struct host_span *prev, *next;
};

static inline bool host_span_holds(const struct host_span *span, int64_t time_ns)
{
	return span->start_ns <= time_ns && time_ns <= span->end_ns;
}

/* DL_DELETE, with what static analysis cannot work out: only the head's `prev` may be itself. */
static inline void host_spans_remove(struct host_span **list, struct host_span *span)
{
	if (!*list || (span == *list && !span->next) != (span->prev == span))
		__builtin_unreachable();
	DL_DELETE(*list, span);
	if (*list == span)
		__builtin_unreachable();
}
