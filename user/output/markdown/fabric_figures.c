/* The fabric's figures in a Markdown report. */
#include "output/markdown/fabric_figures.h"

#include <stdlib.h>

#include "model/alloc.h"
#include "output/chart/fabric.h"
#include "output/markdown/fabric_data.h"
#include "output/markdown/markup.h"

void markdown_fabric_figures(FILE *page, struct bundle *bundle, const struct totals *totals,
			     const char *run)
{
	const struct ports *ports = totals->ports;

	if (!ports->count)
		return;

	char *prefix = alloc_printf("%s%s", run ? run : "", run ? "-" : "");

	for (size_t i = 0; i < fabric_chart_count; i++) {
		const struct fabric_chart *chart = &fabric_charts[i];

		if (!chart->has_data(totals))
			continue;

		char *file = alloc_printf("%s%s.svg", prefix, chart->name);
		char *title = alloc_printf("%s%s%s", chart->title, run ? ", " : "", run ? run : "");

		chart->draw(bundle_add(bundle, "%s", file), totals,
			    (struct chart_frame){ .title = title });
		markdown_image(page, title, file);
		free(title);
		free(file);
	}
	fabric_ports_csv(bundle_add(bundle, "%sports.csv", prefix), ports);
	fabric_series_csv(bundle_add(bundle, "%sport-series.csv", prefix), ports);
	if (ports->cable_count)
		fabric_dot(bundle_add(bundle, "%stopology.dot", prefix), ports,
			   totals->thresholds.values[THRESHOLD_HOT_PORT]);
	free(prefix);
}
