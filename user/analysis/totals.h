/* Folds a stream of rows into the totals that a summary shows, in bounded memory. */
#pragma once

#include "model/row.h"

struct totals;

struct totals *totals_new(void);
void totals_free(struct totals *totals);
void totals_add(struct totals *totals, const struct row *row);
