/* Call stacks in the formats of other tools. docs/exports.md describes each. */
#pragma once

#include <stdio.h>

#include "analysis/totals.h"

struct export
{
	const struct totals *totals;
	enum measure_id measure;
	uint32_t held;	       /* a bit for each measure, for a format that has room for several */
	const json_t *caveats; /* sentences, not yet safe for a terminal */
};

void export_folded(FILE *out, const struct export *export);
void export_pprof(FILE *out, const struct export *export);
void export_callgrind(FILE *out, const struct export *export);

/* Stand for a whole stack that is unknown, and for the outermost frames of one. */
extern const struct site_frame export_unknown, export_truncated;

#define EXPORT_MAX_FRAMES (SITE_MAX_FRAMES + 1)

/* Fills `frames`, innermost first, and returns how many: at least one. `site` may be NULL. */
size_t export_frames(const struct site *site, const struct site_frame *frames[EXPORT_MAX_FRAMES]);
