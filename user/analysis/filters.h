/* The part of its input that a report is asked to cover. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct number_range {
	int64_t first, last;
};

struct number_ranges {
	struct number_range *items;
	size_t count, capacity;
};

struct moment {
	bool is_given, is_relative; /* to the start of the earliest recording */
	int64_t ns;
};

/* All zeros lets everything pass. A row must pass every filter that is given. */
struct filters {
	struct number_ranges ranks, pids, steps; /* at most one range of steps */
	struct moment since, until;
};

bool filters_are_given(const struct filters *filters);
bool filters_are_by_process(const struct filters *filters);
bool filters_are_by_time(const struct filters *filters); /* or by steps */

/* Text to free(), such as "rank 3, steps 20-21". Some filter must be given. */
char *filters_describe(const struct filters *filters);

/* Whether they hold any of these numbers. Without ranges they hold all. */
bool number_ranges_meet(const struct number_ranges *ranges, int64_t first, int64_t last);
