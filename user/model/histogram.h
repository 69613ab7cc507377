/* A histogram of durations. model/bucket.h states its error bound. */
#pragma once

#include <stdint.h>

#include "model/bucket.h"

struct histogram {
	uint64_t counts[BUCKET_COUNT];
};

static inline void histogram_add(struct histogram *histogram, uint64_t value_ns, uint64_t count)
{
	histogram->counts[bucket_of(value_ns)] += count;
}

void histogram_merge(struct histogram *into, const struct histogram *from);
uint64_t histogram_total(const struct histogram *histogram);

/* The midpoint of the bucket that holds the nearest-rank quantile (0 to 1); 0 when empty. */
uint64_t histogram_quantile(const struct histogram *histogram, double quantile);

/* The nearest rank, from 1, of a quantile (0 to 1) among `count` sorted values. */
uint64_t quantile_rank(uint64_t count, double quantile);
