/* How long heap blocks lived, and when memory was first touched. */
#pragma once

#include "analysis/heap_totals.h"

#define TOUCH_SPANS 256

/* The first touches of the intervals that ended in a span of time. */
struct touch_span {
	uint64_t bytes, remote_bytes;
	int64_t end_ns; /* the latest start or end of an interval in it; 0 where it has none */
};

/* Times count from the start of each row's recording. */
struct heap_shapes {
	struct heap_totals counted; /* see heap_totals_of() */
	struct histogram lifetimes; /* of the blocks that were freed */
	bool lifetimes_estimated;
	struct touch_span touches[TOUCH_SPANS];
	unsigned int shift; /* a span is 2 to this power ns long */
};
