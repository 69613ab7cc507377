/* Amounts along an axis (time, or step numbers), in a fixed number of spans that widen to fit. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define SPAN_COUNT 32

/* All zeros is empty. The result does not depend on the order in which amounts come. */
struct spans {
	double values[SPAN_COUNT]; /* by place >> shift, modulo their count */
	uint64_t first, last;	   /* places */
	uint32_t used;		   /* a bit for each value */
	unsigned int shift;
};

/* One set of spans takes only one of these two. */
void spans_add(struct spans *spans, uint64_t place, double amount);
void spans_raise(struct spans *spans, uint64_t place, double level);

/*
 * Both read into SPAN_COUNT values in the order of `grid`, which must cover the same places or
 * more. The first adds to `sums`; the second leaves NAN for an empty span.
 */
void spans_sum_into(const struct spans *spans, const struct spans *grid, double *sums);
void spans_levels(const struct spans *spans, const struct spans *grid, double *levels);
