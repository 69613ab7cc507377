/*
 * The rows that pass report's filters. Steps go by their aligned numbers and times by the common
 * clock, so it needs the totals of all rows first.
 */
#pragma once

#include "analysis/totals.h"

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

/* It borrows both. */
struct selection *selection_new(const struct filters *filters, const struct totals *whole);
void selection_free(struct selection *selection);

/* Takes every row once. Afterwards, the fault is NULL or text to free() on why nothing passes. */
void selection_survey(struct selection *selection, const struct row *row);
char *selection_settle(struct selection *selection);

/* For every row in its order, any number of times over. */
bool selection_keeps(struct selection *selection, const struct row *row);

/* After that, before totals_finish(): tells the totals of the kept rows what they are a part of. */
void selection_explain(struct selection *selection, struct totals *totals);
