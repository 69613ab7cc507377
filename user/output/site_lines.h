/* What the summary's lists of sites share. */
#pragma once

#include <stdio.h>

#include "analysis/top_sites.h"
#include "analysis/words.h"

#define SITE_DETAIL_INDENT 4

/* As many as --top asks for; without it a few, none of them below 1% of the measure. */
struct top_sites site_lines_top(const struct totals *totals, const struct profile *profile,
				enum measure_id id);

/* Fills `width` columns, after a line of its own for a label that is too long for them. */
void site_lines_label(FILE *out, size_t width, const struct top_site *site);

/* The site's figure, marked where it is sampled or a part of it is inferred. */
struct words site_lines_figure(const struct top_site *site, enum measure_id id);

/* These print nothing where there is nothing to say. */
void site_lines_callers(FILE *out, const struct top_site *site);
void site_lines_callees(FILE *out, const struct top_site *site);
void site_lines_coverage(FILE *out, struct coverage coverage, uint64_t total);
