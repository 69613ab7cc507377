/* A list of work that can be searched by the time of the launch. */
#pragma once

#include <stddef.h>

#include "source/device/work.h"

/* Start from zeroes. */
struct works {
	struct work *items;
	size_t count, capacity;
};

void works_add(struct works *works, const struct work *work);
void works_clear(struct works *works);

void works_sort_by_start(struct works *works);
void works_sort_by_launch(struct works *works);

/* After the latter: the index of the first that was launched at that time or later. */
size_t works_launched_from(const struct works *works, int64_t time_ns);
