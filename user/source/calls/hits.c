/* Puts the probe hits of all threads in order of time. */
#include "source/calls/hits.h"

#include <stdlib.h>
#include <string.h>

#include "model/alloc.h"

/* Beyond this many they do not wait for the sweep; each thread's own order still holds. */
#define MAX_WAITING (1 << 16)

void hits_add(struct hits *hits, struct process *process, int tid,
	      const struct journal_entry *entry)
{
	if (hits->count >= MAX_WAITING)
		hits_release(hits, INT64_MAX);
	*ARRAY_PUSH(hits->items, hits->count, hits->capacity) = (struct hit){
		.process = process,
		.time_ns = (int64_t)entry->second,
		.stack = entry->first,
		.tid = tid,
		.epoch = entry->epoch,
		.probe = HIT_PROBE(entry->small),
		.caller = HIT_CALLER(entry->small),
		.gaps = HIT_GAPS(entry->flags),
		.action = HIT_ACTION(entry->flags),
		.arrival = hits->arrivals++,
	};
}

static int earlier_first(const void *left, const void *right)
{
	const struct hit *a = left, *b = right;

	if (a->time_ns != b->time_ns)
		return a->time_ns < b->time_ns ? -1 : 1;
	return (a->arrival > b->arrival) - (a->arrival < b->arrival);
}

void hits_release(struct hits *hits, int64_t until_ns)
{
	size_t done = 0;

	if (!hits->count)
		return;
	qsort(hits->items, hits->count, sizeof(*hits->items), earlier_first);
	while (done < hits->count && hits->items[done].time_ns < until_ns)
		hits->take(hits->context, &hits->items[done++]);
	hits->count -= done;
	memmove(hits->items, hits->items + done, hits->count * sizeof(*hits->items));
}

void hits_clear(struct hits *hits)
{
	free(hits->items);
}
