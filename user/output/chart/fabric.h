/* The charts of a fabric, for any page. */
#pragma once

#include "analysis/ports.h"
#include "analysis/totals.h"
#include "output/chart/chart.h"

struct fabric_chart {
	const char *name, *title;
	bool (*has_data)(const struct totals *totals);
	/* It fills in the frame's description. */
	void (*draw)(FILE *out, const struct totals *totals, struct chart_frame frame);
};

extern const struct fabric_chart fabric_charts[];
extern const size_t fabric_chart_count;

/* An array to free(): for each cable, whether it is down, degraded or has errors. */
bool *chart_faulty_cables(const struct ports *ports);
