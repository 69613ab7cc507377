/* Percentiles of durations: exact while they are few, then from a histogram. */
#include "analysis/durations.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "model/alloc.h"

static void give_up_exactness(struct durations *durations)
{
	free(durations->exact);
	durations->exact = NULL;
	durations->approximate = true;
}

static void count_in(struct durations *durations, uint64_t count, uint64_t min_ns, uint64_t max_ns)
{
	durations->min_ns = durations->count ? MIN(durations->min_ns, min_ns) : min_ns;
	durations->max_ns = MAX(durations->max_ns, max_ns);
	durations->count += count;
}

void durations_clear(struct durations *durations)
{
	free(durations->exact);
	memset(durations, 0, sizeof(*durations));
}

void durations_add(struct durations *durations, uint64_t value_ns)
{
	if (durations->count == DURATIONS_EXACT_LIMIT)
		give_up_exactness(durations);
	if (!durations->approximate) {
		durations->exact = alloc_grow(durations->exact, durations->count,
					      &durations->capacity, sizeof(value_ns));
		durations->exact[durations->count] = value_ns;
	}
	histogram_add(&durations->histogram, value_ns, 1);
	count_in(durations, 1, value_ns, value_ns);
}

void durations_merge(struct durations *durations, const struct histogram *histogram,
		     uint64_t min_ns, uint64_t max_ns)
{
	uint64_t count = histogram_total(histogram);

	if (!count)
		return;
	give_up_exactness(durations);
	histogram_merge(&durations->histogram, histogram);
	count_in(durations, count, min_ns, max_ns);
}

/* A bucket's midpoint can lie beyond the known extremes, so these limit it. */
static struct percentiles percentiles_of(const struct histogram *histogram, uint64_t min_ns,
					 uint64_t max_ns)
{
	uint64_t p50 = histogram_quantile(histogram, 0.5),
		 p99 = histogram_quantile(histogram, 0.99);

	return (struct percentiles){ MIN(MAX(p50, min_ns), max_ns), MIN(MAX(p99, min_ns), max_ns),
				     max_ns };
}

struct percentiles percentiles_of_calls(const struct entry *entry)
{
	static const struct histogram empty;
	const struct histogram *histogram = row_histogram(&entry->row, COL_HISTOGRAM);

	return percentiles_of(histogram ? histogram : &empty, 0, entry_amount(entry, COL_MAX_NS));
}

static int compare_values(const void *left, const void *right)
{
	uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;

	return (a > b) - (a < b);
}

struct percentiles durations_percentiles(const struct durations *durations)
{
	if (!durations->exact)
		return percentiles_of(&durations->histogram, durations->min_ns, durations->max_ns);

	size_t count = durations->count;
	uint64_t *sorted = alloc_zeroed(count, sizeof(*sorted));

	memcpy(sorted, durations->exact, count * sizeof(*sorted));
	qsort(sorted, count, sizeof(*sorted), compare_values);

	struct percentiles percentiles = { sorted[quantile_rank(count, 0.5) - 1],
					   sorted[quantile_rank(count, 0.99) - 1],
					   durations->max_ns };

	free(sorted);
	return percentiles;
}
