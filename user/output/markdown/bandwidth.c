/* The Markdown report's part on the bandwidth of collectives. */
#include "analysis/cluster/bandwidth.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "model/alloc.h"
#include "output/chart/scale.h"
#include "output/csv.h"
#include "output/markdown/markup.h"
#include "output/markdown/parts.h"
#include "output/sections.h"

#define BARS_SHOWN 24

static void write_bandwidth_data(FILE *out, const struct bandwidths *bandwidths)
{
	struct csv csv = { .out = out };

	csv_heading(&csv, "op,size_class_bytes,ranks,calls,bytes,duration_ns,algorithm_bytes_per_s,"
			  "bus_bytes_per_s,lower_bound,timing");
	for (size_t i = 0; i < bandwidths->count; i++) {
		const struct bandwidth_line *line = &bandwidths->lines[i];

		csv_text(&csv, line->op);
		csv_real(&csv, (double)line->size_class_bytes);
		csv_integer(&csv, line->ranks);
		csv_real(&csv, (double)line->calls);
		csv_real(&csv, line->bytes);
		csv_real(&csv, line->duration_ns);
		csv_real(&csv, line->algorithm_bytes_per_s);
		csv_real(&csv, line->bus_bytes_per_s);
		csv_text(&csv, bandwidth_is_bound(line) ? "true" : "false");
		csv_text(&csv, bandwidth_timing_name(line->timing));
		csv_end_line(&csv);
	}
}

static void draw_bandwidth(FILE *out, const struct bandwidths *bandwidths)
{
	double bus[BARS_SHOWN], low[BARS_SHOWN], high[BARS_SHOWN];
	char *names[BARS_SHOWN];
	size_t count = 0;

	for (size_t i = 0; i < bandwidths->count && count < BARS_SHOWN; i++) {
		const struct bandwidth_line *line = &bandwidths->lines[i];
		size_t longer = 0;

		for (size_t other = 0; other < bandwidths->count && longer < BARS_SHOWN; other++)
			longer += bandwidths->lines[other].duration_ns > line->duration_ns;
		if (longer == BARS_SHOWN)
			continue;
		names[count] = alloc_printf(
			"%s%s, %s, %" PRIu32 " ranks%s", line->op, bandwidth_mark(line),
			scale_value_words(CHART_BYTES, line->bytes / (double)line->calls).text,
			line->ranks, bandwidth_is_bound(line) ? " (≥)" : "");
		bus[count] = line->bus_bytes_per_s;
		low[count] =
			line->sample_count ? bandwidth_quantile(line, 0.1) * line->bus_factor : NAN;
		high[count] =
			line->sample_count ? bandwidth_quantile(line, 0.9) * line->bus_factor : NAN;
		count++;
	}

	char *description = alloc_printf(
		"By operation, mean size and group size, as nccl-tests defines it. Whiskers run "
		"from "
		"the 10th to the 90th percentile. (≥) marks a lower bound.%s",
		count < bandwidths->count ? " Only those that took the most time are shown." : "");

	chart_bars(
		out,
		&(struct chart_bars){
			.frame = { "Bus bandwidth", description, false },
			.categories = (const char *const *)names,
			.category_count = count,
			.value = { "Bus bandwidth", CHART_BYTE_RATE, 0 },
			.series = &(struct chart_series){ .values = bus, .low = low, .high = high },
			.series_count = 1,
			.horizontal = true,
		});
	free(description);
	while (count)
		free(names[--count]);
}

void markdown_bandwidth(FILE *page, struct bundle *bundle, const struct totals *totals)
{
	if (!markdown_section(page, "Bandwidth", section_bandwidth, totals))
		return;

	struct bandwidths bandwidths = bandwidths_of(totals);

	if (bandwidths.count) {
		draw_bandwidth(bundle_add(bundle, "bandwidth.svg"), &bandwidths);
		markdown_image(page, "Bus bandwidth", "bandwidth.svg");
		write_bandwidth_data(bundle_add(bundle, "bandwidth.csv"), &bandwidths);
	}
	bandwidths_clear(&bandwidths);
}
