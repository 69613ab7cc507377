/* Percentiles of durations: exact while they are few, then from a histogram. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "analysis/tally.h"
#include "model/histogram.h"

#define DURATIONS_EXACT_LIMIT 131072

/* All zeros is empty. */
struct durations {
	uint64_t count, min_ns, max_ns;
	bool approximate;
	uint64_t *exact; /* every value, unless approximate */
	size_t capacity;
	struct histogram histogram;
};

struct percentiles {
	uint64_t p50_ns, p99_ns, max_ns; /* nearest rank; max_ns is always exact */
};

void durations_clear(struct durations *durations);
void durations_add(struct durations *durations, uint64_t value_ns);
void durations_merge(struct durations *durations, const struct histogram *histogram,
		     uint64_t min_ns, uint64_t max_ns);
struct percentiles durations_percentiles(const struct durations *durations);

/* From an entry's histogram and max_ns. */
struct percentiles percentiles_of_calls(const struct entry *entry);
