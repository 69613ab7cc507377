/* The figures of the before-and-after report. Both runs are drawn on the same scales. */
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "analysis/diff/wording.h"
#include "analysis/ports.h"
#include "model/alloc.h"
#include "output/chart/chart.h"
#include "output/csv.h"
#include "output/diff/diff.h"
#include "output/markdown/fabric_figures.h"
#include "output/markdown/markup.h"

#define MOST_POINTS 200
#define MOST_BARS 40

static int compare_starts(const void *left, const void *right)
{
	const struct step_time *a = left, *b = right;

	return (a->start_ns > b->start_ns) - (a->start_ns < b->start_ns);
}

/* The mean duration of each `stride` steps, over all processes; NAN past the last. */
static void fill_steps(double *means, const struct run_steps *steps, uint64_t stride)
{
	size_t count = steps ? steps->times.count : 0;
	struct step_time *times = alloc_zeroed(count + 1, sizeof(*times));
	double weights[MOST_POINTS] = { 0 }, all = 0, passed = 0;

	for (size_t i = 0; i < count; i++) {
		times[i] = steps->times.items[i];
		all += times[i].steps;
	}
	qsort(times, count, sizeof(*times), compare_starts);
	for (size_t i = 0, first = 0; i < count; first = i) {
		double sum = 0, weight = 0;

		/* The steps of a summarised row have one start, and no order. */
		for (; i < count && times[i].start_ns == times[first].start_ns; i++) {
			sum += times[i].duration_ns * times[i].steps;
			weight += times[i].steps;
		}

		double points = (double)steps->duration.samples / (double)stride / all;
		size_t last = (size_t)((passed + weight) * points - 1e-6);

		for (size_t at = (size_t)(passed * points + 1e-6); at <= last && at < MOST_POINTS;
		     at++) {
			means[at] += sum;
			weights[at] += weight;
		}
		passed += weight;
	}
	for (size_t at = 0; at < MOST_POINTS; at++)
		means[at] = weights[at] ? means[at] / weights[at] : NAN;
	free(times);
}

static void write_steps(FILE *page, struct bundle *bundle, const struct comparison *comparison)
{
	double means[SIDES][MOST_POINTS] = { 0 };
	struct chart_series series[SIDES];
	uint64_t most = 0;
	size_t count = 0;

	for (enum side side = 0; side < SIDES; side++)
		if (comparison->steps[side])
			most = MAX(most, comparison->steps[side]->duration.samples);
	if (!most)
		return;

	uint64_t stride = (most - 1) / MOST_POINTS + 1;
	struct chart_lines chart = {
		.frame = { "Step time", "The mean over all processes" },
		.x = { "Step", CHART_COUNT, 0, (double)stride, (most - 1) / stride + 1 },
		.y = { .label = "Duration", .unit = CHART_TIME },
		.series = series,
	};
	struct csv csv = { .out = bundle_add(bundle, "step-times.csv") };

	for (enum side side = 0; side < SIDES; side++) {
		fill_steps(means[side], comparison->steps[side], stride);
		if (comparison->steps[side])
			series[count++] = (struct chart_series){ .name = side_names[side],
								 .values = means[side] };
	}
	chart.series_count = count;
	chart_lines(bundle_add(bundle, "step-times.svg"), &chart);
	csv_heading(&csv, "step,before_ns,after_ns");
	for (size_t at = 0; at < chart.x.count; at++) {
		csv_real(&csv, (double)at * (double)stride);
		csv_real(&csv, means[BEFORE][at]);
		csv_real(&csv, means[AFTER][at]);
		csv_end_line(&csv);
	}
	markdown_heading(page, 2, "Step times");
	markdown_image(page, "Step time before and after", "step-times.svg");
}

/* Fills in `chart`'s categories and series from the items of `list` that are of that quantity. */
static void write_bars(FILE *page, struct bundle *bundle, const char *file, struct chart_bars chart,
		       const struct compared_list *list, enum quantity_id id, size_t limit)
{
	double values[SIDES][MOST_BARS];
	const char *categories[MOST_BARS];
	const struct chart_series series[] = {
		{ .name = side_names[BEFORE], .values = values[BEFORE] },
		{ .name = side_names[AFTER], .values = values[AFTER] }
	};

	for (size_t i = 0; i < list->count && chart.category_count < MIN(limit, MOST_BARS); i++) {
		const struct compared *compared = &list->items[i];

		if (compared->id != id)
			continue;
		for (enum side side = 0; side < SIDES; side++)
			values[side][chart.category_count] =
				compared->sides[side].known ? compared->sides[side].value : NAN;
		categories[chart.category_count++] = compared->subject;
	}
	if (!chart.category_count)
		return;
	chart.categories = categories;
	chart.series = series;
	chart.series_count = SIDES;
	chart.horizontal = true;
	chart_bars(bundle_add(bundle, "%s", file), &chart);
	markdown_heading(page, 2, "%s", chart.frame.title);
	markdown_image(page, chart.frame.title, file);
}

void diff_write_figures(FILE *page, struct bundle *bundle, const struct comparison *comparison,
			size_t top)
{
	struct chart_bars bandwidth = {
		.frame = { "Bus bandwidth", "By operation, size class and number of ranks" },
		.value = { .label = "Bus bandwidth", .unit = CHART_BYTE_RATE },
	};
	struct chart_bars ports = {
		.frame = { "The ports that changed most",
			   "Mean utilisation of the busier direction" },
		.value = { "Utilisation", CHART_SHARE, 1 },
		.mark = { "hot",
			  comparison->runs[AFTER]->totals->thresholds.values[THRESHOLD_HOT_PORT] },
	};

	write_steps(page, bundle, comparison);
	write_bars(page, bundle, "bandwidth.svg", bandwidth, &comparison->measures,
		   QUANTITY_BANDWIDTH, MOST_BARS);
	write_bars(page, bundle, "changed-ports.svg", ports, &comparison->ports, QUANTITY_PORT,
		   top);
	for (enum side side = 0; side < SIDES; side++) {
		const struct totals *totals = comparison->runs[side]->totals;

		if (!totals->ports->count)
			continue;
		markdown_heading(page, 2, "The fabric %s", side_names[side]);
		markdown_fabric_figures(page, bundle, totals, side_names[side]);
	}
}
