/* The memory that a process must have returned: more was first touched than its addresses hold. */
#pragma once

#include "analysis/memory/memory_trends.h"

struct retouches {
	double bytes;		      /* a lower bound, but for touches whose region was not kept */
	double extent;		      /* the length of the addresses at which it happened */
	double heap_bytes;	      /* the part of `bytes` in the heap that brk moves */
	double largest;		      /* of the regions there, apart from that heap */
	struct region_lines touches;  /* to clear */
	const struct site *allocator; /* the line whose regions there took the most; or NULL */
	bool allocator_estimated;
};

struct retouches retouches_of(const struct totals *totals, const struct process_trend *process);
