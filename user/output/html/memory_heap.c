/* The heap: its totals, and the distributions of sizes and lifetimes. */
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "analysis/heap_shapes.h"
#include "output/html/memory.h"

/* Class 0 holds 0, and class N from 2 to the power N - 1. */
#define CLASSES 64

struct distribution {
	const char *title, *description, *category;
	struct chart_axis axis;
	struct words (*name)(uint64_t from);
	double values[CLASSES];
};

static size_t class_of(uint64_t value)
{
	return value ? MIN(64 - __builtin_clzll(value), CLASSES - 1) : 0;
}

static struct words name_size(uint64_t bytes)
{
	static const char *const units[] = { "B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB" };
	size_t unit = 0;

	for (; bytes >= 1024; bytes /= 1024)
		unit++;
	return words_format("%d %s", (int)bytes, units[unit]);
}

static void draw(struct html_page *page, const struct distribution *shape)
{
	size_t first = 0, end = CLASSES;
	struct words words[CLASSES];
	const char *names[CLASSES];
	double values[CLASSES];

	while (end && shape->values[end - 1] <= 0)
		end--;
	if (!end)
		return;
	while (shape->values[first] <= 0)
		first++;
	for (size_t i = first; i < end; i++) {
		words[i] = shape->name(i ? 1ULL << (i - 1) : 0);
		names[i] = words[i].text;
		values[i] =
			shape->values[i] > 0 ? shape->values[i] : NAN; /* spares a row of zeroes */
	}
	html_figure(page);
	chart_bars(page->out, &(struct chart_bars){
				      .frame = { shape->title, shape->description, true },
				      .category_label = shape->category,
				      .categories = names + first,
				      .category_count = end - first,
				      .value = shape->axis,
				      .series = &(struct chart_series){ .values = values + first },
				      .series_count = 1,
			      });
	html_figure_end(page);
}

static void draw_sizes(struct html_page *page, bool scaled)
{
	const char *category = "Size of the request, up to twice this";
	const char *remark = scaled ? "An estimate: only some calls were observed." : NULL;
	struct distribution counts = { "Allocations by size",
				       remark,
				       category,
				       { "Allocations", CHART_COUNT, 0 },
				       name_size,
				       { 0 } };
	struct distribution bytes = { "Bytes by size", remark,
				      category,	       { "Requested", CHART_BYTES, 0 },
				      name_size,       { 0 } };

	for (const struct entry *entry = page->totals->heap_sizes.entries; entry;
	     entry = entry->hh.next) {
		size_t at = class_of(entry_amount(entry, COL_SIZE_CLASS_BYTES));

		counts.values[at] += (double)entry_amount(entry, COL_ALLOCATIONS);
		bytes.values[at] += (double)entry_amount(entry, COL_BYTES);
	}
	draw(page, &counts);
	draw(page, &bytes);
}

static void draw_lifetimes(struct html_page *page)
{
	const struct heap_shapes *shapes = page->totals->heap_shapes;
	struct distribution lifetimes = {
		"Lifetimes",
		shapes->lifetimes_estimated
			? "An estimate, of the blocks that were freed. The probes' own time is "
			  "included."
			: "Of the blocks that were freed. The probes' own time is included.",
		"From allocation to free, up to twice this",
		{ "Blocks", CHART_COUNT, 0 },
		words_duration,
		{ 0 }
	};

	for (unsigned int i = 0; i < BUCKET_COUNT; i++)
		lifetimes.values[class_of(bucket_low(i))] += (double)shapes->lifetimes.counts[i];
	draw(page, &lifetimes);
}

static void write_figures(struct html_page *page, const struct figures *total,
			  struct heap_totals heap)
{
	bool scaled = figures_estimate(total, MEASURE_ALLOCATIONS);
	const uint64_t *values = total->values;
	bool at_least = page->totals->heap_is_lower_bound;
	bool inexact = figures_estimate(total, MEASURE_PEAK);

	html_key_figures(page);
	html_key_figure(
		page, "Allocations",
		words_at_least(heap.are_estimates, at_least, words_count(heap.allocations)).text,
		NULL);
	html_key_figure(page, "Requested",
			words_at_least(heap.are_estimates, at_least, words_bytes(heap.bytes)).text,
			NULL);
	if (figures_have(total, MEASURE_TEMPORARIES) && values[MEASURE_ALLOCATIONS])
		html_key_figure(page, "Temporary",
				words_about(scaled, words_share(values[MEASURE_TEMPORARIES],
								values[MEASURE_ALLOCATIONS]))
					.text,
				"of all blocks");
	if (figures_have(total, MEASURE_PEAK)) {
		html_key_figure(page, "Peak",
				words_about(inexact, words_bytes(values[MEASURE_PEAK])).text,
				tally_count(&page->totals->footprints) > 1
					? "the sum of the processes' peaks"
					: NULL);
		html_key_figure(
			page, "Still live",
			words_about(inexact, words_bytes(values[MEASURE_LIVE])).text,
			words_format("in %s blocks", words_count(values[DETAIL_LIVE_BLOCKS]).text)
				.text);
	}
	html_key_figures_end(page);
}

void html_heap(struct html_page *page)
{
	const struct figures *total = &page->totals->profile.total;
	struct heap_totals heap = heap_totals_of(page->totals);

	if (!heap.are_known)
		return;
	html_section(page, "heap", "Heap");
	write_figures(page, total, heap);
	html_grid(page);
	draw_sizes(page, heap.are_estimates);
	draw_lifetimes(page);
	html_grid_end(page);
}
