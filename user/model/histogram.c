/* A histogram of durations. */
#include "model/histogram.h"

#include <math.h>

void histogram_merge(struct histogram *into, const struct histogram *from)
{
	for (unsigned int bucket = 0; bucket < BUCKET_COUNT; bucket++)
		into->counts[bucket] += from->counts[bucket];
}

uint64_t histogram_total(const struct histogram *histogram)
{
	uint64_t total = 0;

	for (unsigned int bucket = 0; bucket < BUCKET_COUNT; bucket++)
		total += histogram->counts[bucket];
	return total;
}

uint64_t quantile_rank(uint64_t count, double quantile)
{
	/* Without the margin, 0.07 * 100 would round up to 8. */
	double rank = ceil(quantile * (double)count - 1e-9);

	if (rank < 1)
		return 1;
	return rank < (double)count ? (uint64_t)rank : count;
}

uint64_t histogram_quantile(const struct histogram *histogram, double quantile)
{
	uint64_t rank = quantile_rank(histogram_total(histogram), quantile), seen = 0;

	for (unsigned int bucket = 0; bucket < BUCKET_COUNT; bucket++) {
		seen += histogram->counts[bucket];
		if (seen && seen >= rank)
			return (bucket_low(bucket) + bucket_low(bucket + 1)) / 2;
	}
	return 0;
}
