/* The members of the JSON summary that concern sites and the heap. */
#pragma once

#include "analysis/totals.h"

json_t *json_sites(const struct totals *totals);
json_t *json_footprints(const struct totals *totals);

/* Adds who allocated, touched and accessed the region, and where it lies, to its object. */
void json_sites_of_region(json_t *object, const struct totals *totals,
			  const struct region_total *region);
