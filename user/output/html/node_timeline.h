/* A figure of measures of GPUs or hosts over time, below the steps of the same time. */
#pragma once

#include "analysis/node_series.h"
#include "output/html/page.h"

struct timeline_track {
	const char *title;
	enum node_measure measure;
	struct chart_axis value; /* as for a chart_track */
	float divisor;		 /* from the measure's unit to the axis's; 0 for none */
	bool hides_zeros;	 /* it is left out where it is 0 throughout */
	bool has_heat;		 /* with many devices, a heat map follows it */
};

/* All such figures of a page have the same span. Without a known value it writes nothing. */
void html_timeline(struct html_page *page, enum node_subject subject, const char *title,
		   const struct timeline_track *tracks, size_t count);
