/* Turns rows into a timeline for Perfetto. */
#pragma once

#include <stdio.h>

#include "analysis/totals.h"

#define TIMELINE_WITHOUT_EVENTS \
	"the timeline has no single calls; record with --events to see each on its thread"
#define TIMELINE_LEFT_OUT                                                                       \
	"slices or values are left out, for impossible times or too many tracks; choose fewer " \
	"ranks or steps"

struct timeline_outcome {
	bool has_events;
	uint64_t left_out;
};

/* `totals` are those of the rows to come, finished. */
struct timeline *timeline_new(const struct totals *totals, const char *scratch_folder);
void timeline_free(struct timeline *timeline);

void timeline_add(struct timeline *timeline, const struct row *row);

/* Once. Returns 0, or the -errno of the scratch file. */
int timeline_write(struct timeline *timeline, FILE *out, struct timeline_outcome *outcome);
