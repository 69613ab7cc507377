/* What qualifies the totals themselves, in words that every output shares. */
#pragma once

#include "analysis/totals.h"

/* Each returns a new array of strings. */

/* Which figures are estimates, and how good they are. */
json_t *caveats_estimates(const struct totals *totals);

/* Recordings that are incomplete or were counted twice, and tables that overflowed. */
json_t *caveats_warnings(const struct totals *totals);

/* Where a rule could not look, so that its silence means nothing. */
json_t *caveats_unchecked(const struct totals *totals);

/* The warnings, the losses, and what is estimated of the measures that have a bit in `exported`. */
json_t *caveats_export(const struct totals *totals, uint32_t exported);

/* What prevents a loss of that cause, such as "raise --ring-size"; or NULL. */
const char *caveats_remedy(const char *cause);
