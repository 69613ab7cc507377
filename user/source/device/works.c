/* A list of work that can be searched by the time of the launch. */
#include "source/device/works.h"

#include <stdlib.h>

#include "model/alloc.h"

void works_add(struct works *works, const struct work *work)
{
	*ARRAY_PUSH(works->items, works->count, works->capacity) = *work;
}

void works_clear(struct works *works)
{
	free(works->items);
	*works = (struct works){ 0 };
}

static int started_first(const void *left, const void *right)
{
	const struct work *a = left, *b = right;

	return (a->start_ns > b->start_ns) - (a->start_ns < b->start_ns);
}

static int launched_first(const void *left, const void *right)
{
	const struct work *a = left, *b = right;

	return (a->launch_ns > b->launch_ns) - (a->launch_ns < b->launch_ns);
}

void works_sort_by_start(struct works *works)
{
	if (works->count > 1)
		qsort(works->items, works->count, sizeof(*works->items), started_first);
}

void works_sort_by_launch(struct works *works)
{
	if (works->count > 1)
		qsort(works->items, works->count, sizeof(*works->items), launched_first);
}

size_t works_launched_from(const struct works *works, int64_t time_ns)
{
	size_t low = 0, high = works->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (works->items[middle].launch_ns < time_ns)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}
