/* The times for which probes were off, and what they missed. */
#include "source/overhead/gaps.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "model/alloc.h"

#define MAX_GAPS 256

void gap_count(const struct gap *gap, int64_t since_ns, int64_t until_ns, struct missed *sum)
{
	int64_t shared_ns = MIN(until_ns, gap->until_ns) - MAX(since_ns, gap->since_ns);

	if (shared_ns <= 0)
		return;

	double share = (double)shared_ns / (double)(gap->until_ns - gap->since_ns);

	sum->time_ns += share * gap->missed.time_ns;
	for (int i = 0; i < AMOUNT_COUNT; i++)
		sum->amounts[i] += share * gap->missed.amounts[i];
	sum->at_least |= gap->missed.at_least;
}

void gaps_count(const struct gaps *gaps, int64_t since_ns, int64_t until_ns, struct missed *sum)
{
	for (size_t i = gaps->count; i-- && gaps->items[i].until_ns > since_ns;)
		gap_count(&gaps->items[i], since_ns, until_ns, sum);
}

static void merge_older_half(struct gaps *gaps)
{
	size_t pairs = gaps->count / 4;

	for (size_t i = 0; i < pairs; i++) {
		struct gap merged = gaps->items[2 * i];
		const struct gap *next = &gaps->items[2 * i + 1];

		gap_count(next, next->since_ns, next->until_ns, &merged.missed);
		merged.until_ns = next->until_ns;
		gaps->items[i] = merged;
	}
	memmove(gaps->items + pairs, gaps->items + 2 * pairs,
		(gaps->count - 2 * pairs) * sizeof(*gaps->items));
	gaps->count -= pairs;
}

void gaps_add(struct gaps *gaps, struct gap gap)
{
	if (gaps->count >= MAX_GAPS)
		merge_older_half(gaps);
	*ARRAY_PUSH(gaps->items, gaps->count, gaps->capacity) = gap;
}

void gaps_clear(struct gaps *gaps)
{
	free(gaps->items);
	*gaps = (struct gaps){ 0 };
}
