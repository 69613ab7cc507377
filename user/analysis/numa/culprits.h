/* The lines behind a region, as a finding tells them. */
#pragma once

#include "analysis/totals.h"

/*
 * Appends a sentence each to `*evidence`, text to free(), and members to `details`, for the lines
 * that are known to have allocated the region and to have first touched the most of it, or with
 * `by_remote` the most of it from afar.
 */
void culprits_tell(const struct totals *totals, const struct region_total *region, bool by_remote,
		   char **evidence, json_t *details);

/* The same for the line that made the most remote accesses. */
void culprits_tell_access(const struct region_total *region, char **evidence, json_t *details);
