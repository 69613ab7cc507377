/* The fabric's figures in a Markdown report. */
#pragma once

#include "analysis/totals.h"
#include "output/bundle.h"

/*
 * Adds the heat map, the time series and the topology to `bundle`, each with its data, and shows
 * them in `page`. Leaves out what has no data. `run` is NULL, or a plain word such as "before"
 * that starts the files' names and stands in the titles.
 */
void markdown_fabric_figures(FILE *page, struct bundle *bundle, const struct totals *totals,
			     const char *run);
