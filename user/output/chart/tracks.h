/* Small charts, one below the other, that share one span: what happened at the same time. */
#pragma once

#include "output/chart/chart.h"

struct chart_track {
	const char *title;
	struct chart_axis value; /* its label is a unit that `unit` lacks, such as W; or NULL */
	const struct chart_series *series;
	size_t series_count;
	bool is_heat; /* each series is a row of colours, and not a line */
};

/* A named place on a second axis, above the tracks. */
struct chart_milestone {
	double at; /* in the span's unit */
	int64_t number;
};

struct chart_tracks {
	struct chart_frame frame;
	struct chart_span x;
	const struct chart_track *tracks;
	size_t track_count;
	const char *milestone_label;
	const struct chart_milestone *milestones; /* in ascending order */
	size_t milestone_count;
	/* Each NULL, or with an item for each part of the span. */
	const char *const *remarks; /* for its tooltip; an item may be NULL */
	const int64_t *keys;	    /* for clicks: its attribute data-key, unless negative */
};

void chart_tracks(FILE *out, const struct chart_tracks *chart);
