/* Takes the heap's totals from the rows that have them exactly. */
#include "analysis/heap_totals.h"

#include "analysis/heap_shapes.h"

struct heap_totals heap_totals_of(const struct totals *totals)
{
	const struct heap_totals *counted = &totals->heap_shapes->counted;
	const struct figures *total = &totals->profile.total;

	if (counted->sites_are_sampled && counted->are_known)
		return *counted;
	return (struct heap_totals){
		.are_known = figures_have(total, MEASURE_ALLOCATIONS),
		.are_estimates = figures_estimate(total, MEASURE_ALLOCATIONS),
		.sites_are_sampled = counted->sites_are_sampled,
		.allocations = total->values[MEASURE_ALLOCATIONS],
		.bytes = total->values[MEASURE_HEAP_BYTES],
		.samples = counted->samples,
	};
}

enum kind_id kind_counted_as(const struct row *row)
{
	if (row->kind == KIND_HEAP && row_has(row, COL_SAMPLES))
		return KIND_HEAP_SIZES;
	if (row->kind == KIND_HEAP_SIZES && row_has(row, COL_METHOD))
		return KIND_HEAP;
	return row->kind;
}
