/*
 * The rows that pass report's filters. Steps go by their aligned numbers and times by the common
 * clock, so it needs the totals of all rows first.
 */
#pragma once

#include "analysis/filters.h"
#include "analysis/totals.h"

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
