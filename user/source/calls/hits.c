/* Puts the probe hits of all threads in order of time. */
#include "source/calls/hits.h"

#include <stdlib.h>
#include <string.h>

#include "model/alloc.h"

/* Beyond this many they do not wait for the sweep; each thread's own order still holds. */
#define MAX_WAITING (1 << 15)

void hits_add(struct hits *hits, const struct news *news)
{
	const struct journal_entry *entry = &news->entry;

	if (hits->count >= MAX_WAITING)
		hits_release(hits, INT64_MAX);

	struct hit *hit = ARRAY_PUSH(hits->items, hits->count, hits->capacity);

	*hit = (struct hit){
		.process = news->process,
		.time_ns = (int64_t)entry->second,
		.stack = entry->first,
		.tid = news->tid,
		.epoch = entry->epoch,
		.probe = HIT_PROBE(entry->small),
		.caller = HIT_CALLER(entry->small),
		.gaps = HIT_GAPS(entry->flags),
		.action = HIT_ACTION(entry->flags),
		.began_step = entry->flags & HIT_BEGAN_STEP,
		.arrival = hits->arrivals++,
	};
	for (size_t i = 0; i < news->value_entries && i < MAX_VALUES / VALUES_AN_ENTRY; i++) {
		memcpy(hit->values + i * VALUES_AN_ENTRY, news->values[i].words,
		       sizeof(news->values[i].words));
		hit->known |= (uint32_t)news->values[i].known << i * VALUES_AN_ENTRY;
	}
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
