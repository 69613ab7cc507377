/*
 * How much was allocated in all. Where the in-process library counted, the heap rows are estimates
 * by site, and it is heap_sizes that has the totals.
 */
#pragma once

#include "analysis/totals.h"

struct heap_totals {
	bool are_known;
	bool are_estimates;
	bool sites_are_sampled; /* in some process */
	uint64_t allocations, bytes;
	uint64_t samples;
};

struct heap_totals heap_totals_of(const struct totals *totals);

/* The row's kind; but KIND_HEAP for those, and only those, that sum to the heap's totals. */
enum kind_id kind_counted_as(const struct row *row);
