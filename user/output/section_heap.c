/* The summary's heap: its totals, its lines, its sizes, and memory over time. */
#include <stdlib.h>
#include <sys/param.h>

#include "analysis/footprints.h"
#include "analysis/heap_totals.h"
#include "model/alloc.h"
#include "output/screen.h"
#include "output/sections.h"
#include "output/site_lines.h"

#define LABEL_WIDTH 43
#define FIGURES " %10s %9s %5s %9s\n"
#define SIZE_COLUMNS 7
#define TIME_COLUMNS 6
#define ROW_NAME "%-14s"

/* A line is listed once, under the first of these that ranks it. */
static const struct ranking {
	const char *title;
	enum measure_id measure;
} rankings[] = {
	{ "Heap by bytes", MEASURE_HEAP_BYTES },
	{ "Heap by count", MEASURE_ALLOCATIONS },
	{ "Heap by bytes at the peak", MEASURE_PEAK },
	{ "Heap by bytes still live", MEASURE_LIVE },
};

static void print_totals(FILE *out, const struct totals *totals)
{
	const struct figures *total = &totals->profile.total;
	const uint64_t *values = total->values;
	bool inexact = figures_estimate(total, MEASURE_PEAK);
	bool scaled = figures_estimate(total, MEASURE_ALLOCATIONS);
	struct heap_totals heap = heap_totals_of(totals);
	char *list = NULL;

	screen_list(&list, "", "%s allocations of %s",
		    words_at_least(heap.are_estimates, totals->heap_is_lower_bound,
				   words_count(heap.allocations))
			    .text,
		    words_at_least(heap.are_estimates, totals->heap_is_lower_bound,
				   words_bytes(heap.bytes))
			    .text);
	if (figures_have(total, MEASURE_ALLOCATIONS))
		screen_list(
			&list, "; ", "%s temporary; %s realloc%s",
			words_about(scaled, words_count(values[MEASURE_TEMPORARIES])).text,
			words_about(heap.sites_are_sampled, words_count(values[DETAIL_REALLOCS]))
				.text,
			values[DETAIL_REALLOCS] == 1 ? "" : "s");
	if (figures_have(total, MEASURE_PEAK))
		screen_list(
			&list, "; ", "%s %s; still live %s in %s blocks",
			tally_count(&totals->footprints) > 1 ? "the processes' peaks sum to"
							     : "peak",
			words_about(inexact, words_bytes(values[MEASURE_PEAK])).text,
			words_about(inexact, words_bytes(values[MEASURE_LIVE])).text,
			words_about(heap.sites_are_sampled, words_count(values[DETAIL_LIVE_BLOCKS]))
				.text);
	if (heap.sites_are_sampled)
		screen_list(&list, "; ", "lines from %s sample%s, whose estimates sum to %s",
			    words_count(heap.samples).text, heap.samples == 1 ? "" : "s",
			    words_bytes(values[MEASURE_HEAP_BYTES]).text);
	fputc('\n', out);
	screen_paragraph(out, "Heap", SECTION_INDENT, "%s", list);
	free(list);
}

static void print_habits(FILE *out, const struct figures *figures)
{
	const uint64_t *values = figures->values;
	struct words least = words_bytes(values[DETAIL_MIN_BYTES]);
	char *list = NULL;

	if (figures_have(figures, DETAIL_MIN_BYTES) &&
	    values[DETAIL_MIN_BYTES] == values[DETAIL_MAX_BYTES])
		screen_list(&list, "; ", "%s each", least.text);
	else if (figures_have(figures, DETAIL_MIN_BYTES) && figures_have(figures, DETAIL_MAX_BYTES))
		screen_list(&list, "; ", "%s to %s", least.text,
			    words_bytes(values[DETAIL_MAX_BYTES]).text);
	if (values[DETAIL_FREES] && figures_have(figures, DETAIL_LIFETIME))
		screen_list(&list, "; ", "mean life %s",
			    words_duration(values[DETAIL_LIFETIME] / values[DETAIL_FREES]).text);
	if (values[MEASURE_TEMPORARIES])
		screen_list(
			&list, "; ", "%s temporary",
			words_share(values[MEASURE_TEMPORARIES], values[MEASURE_ALLOCATIONS]).text);
	if (values[DETAIL_REALLOCS])
		screen_list(&list, "; ", "%s realloc%s",
			    words_about(figures_estimate(figures, DETAIL_REALLOCS),
					words_count(values[DETAIL_REALLOCS]))
				    .text,
			    values[DETAIL_REALLOCS] == 1 ? "" : "s");
	if (values[DETAIL_REALLOCS] && values[DETAIL_REALLOC_CHAINS])
		screen_list(&list, " ", "in %s chain%s",
			    words_count(values[DETAIL_REALLOC_CHAINS]).text,
			    values[DETAIL_REALLOC_CHAINS] == 1 ? "" : "s");
	if (values[DETAIL_REALLOCS] && values[DETAIL_LONGEST_CHAIN])
		screen_list(&list, ", ", "longest %s",
			    words_count(values[DETAIL_LONGEST_CHAIN]).text);
	if (list)
		screen_paragraph(out, "", SITE_DETAIL_INDENT, "%s", list);
	free(list);
}

static void print_site(FILE *out, const struct top_site *site, const struct figures *total)
{
	bool surveyed = figures_have(total, MEASURE_PEAK);

	site_lines_label(out, LABEL_WIDTH, site);
	fprintf(out, FIGURES, site_lines_figure(site, MEASURE_ALLOCATIONS).text,
		site_lines_figure(site, MEASURE_HEAP_BYTES).text,
		surveyed ? words_share(site->figures.values[MEASURE_PEAK],
				       total->values[MEASURE_PEAK])
				   .text
			 : "-",
		surveyed ? site_lines_figure(site, MEASURE_LIVE).text : "-");
	print_habits(out, &site->figures);
	site_lines_callers(out, site);
}

/* A line that is new to the lists, and not merely the largest of the negligible. */
static bool is_news(const struct top_site *site, uint64_t total, struct interner *shown)
{
	uintptr_t label = (uintptr_t)site->label;
	size_t before = shown->count;

	if (site->amount >= total / 20)
		interner_get(shown, &label, sizeof(label));
	return shown->count > before;
}

static void print_ranking(FILE *out, const struct totals *totals, const struct ranking *ranking,
			  struct interner *shown)
{
	const struct figures *total = &totals->profile.total;
	struct top_sites top = site_lines_top(totals, &totals->profile, ranking->measure);
	bool first = ranking == rankings, headed = false;

	for (size_t i = 0; i < top.count; i++) {
		if (!is_news(&top.items[i],
			     first || totals->top ? 0 : total->values[ranking->measure], shown))
			continue;
		if (!headed && first)
			screen_heading(out, LABEL_WIDTH, ranking->title, top.count, top.all);
		else if (!headed)
			screen_cell(out, LABEL_WIDTH, "%s, further lines", ranking->title);
		if (!headed)
			fprintf(out, FIGURES, "count", "bytes", "peak", "live");
		headed = true;
		print_site(out, &top.items[i], total);
	}
	if (first || headed)
		site_lines_coverage(out, top.coverage, total->values[ranking->measure]);
	free(top.items);
}

struct size_column {
	uint64_t from, allocations, bytes;
};

static void print_sizes(FILE *out, const struct totals *totals)
{
	const struct entry **classes = tally_by_label(&totals->heap_sizes);
	size_t count = tally_count(&totals->heap_sizes), used = MIN(count, SIZE_COLUMNS);
	struct size_column merged[SIZE_COLUMNS] = { 0 };
	bool scaled = heap_totals_of(totals).are_estimates;

	for (size_t i = count; i--;) {
		struct size_column *column = &merged[i * used / count];

		column->from = entry_amount(classes[i], COL_SIZE_CLASS_BYTES);
		column->allocations =
			amount_sum(column->allocations, entry_amount(classes[i], COL_ALLOCATIONS));
		column->bytes = amount_sum(column->bytes, entry_amount(classes[i], COL_BYTES));
	}
	free(classes);
	if (!count)
		return;
	fprintf(out, "\n" ROW_NAME, "Sizes from");
	for (size_t i = 0; i < used; i++)
		fprintf(out, " %8s", words_bytes(merged[i].from).text);
	fprintf(out, "\n" ROW_NAME, "  count");
	for (size_t i = 0; i < used; i++)
		fprintf(out, " %8s",
			words_about(scaled, words_count_within(merged[i].allocations, 8 - scaled))
				.text);
	fprintf(out, "\n" ROW_NAME, "  bytes");
	for (size_t i = 0; i < used; i++)
		fprintf(out, " %8s",
			(scaled ? words_about(true, words_bytes_short(merged[i].bytes))
				: words_bytes(merged[i].bytes))
				.text);
	fputc('\n', out);
}

static void print_footprint(FILE *out, const struct totals *totals, const struct entry *process)
{
	static const char *const names[FOOTPRINT_GAUGES] = { "  requested", "  resident",
							     "  virtual" };
	struct footprint_span spans[TIME_COLUMNS];
	size_t count =
		footprint_series((const struct footprint_total *)process, spans, TIME_COLUMNS);
	char *name = words_process(totals, process);

	fputc('\n', out);
	screen_paragraph(
		out, "Footprint", SECTION_INDENT, "%s%s: the most in each span of time", name,
		tally_count(&totals->footprints) > 1 ? ", which had the highest peak" : "");
	free(name);
	fprintf(out, ROW_NAME, "  until");
	for (size_t i = 0; i < count; i++)
		fprintf(out, " %10s", words_duration(spans[i].end_ns).text);
	for (enum footprint_gauge gauge = 0; gauge < FOOTPRINT_GAUGES; gauge++) {
		fprintf(out, "\n" ROW_NAME, names[gauge]);
		for (size_t i = 0; i < count; i++) {
			struct words bytes =
				words_about(gauge == FOOTPRINT_REQUESTED && spans[i].estimated,
					    words_bytes(spans[i].bytes[gauge]));

			fprintf(out, " %10s", spans[i].known[gauge] ? bytes.text : "-");
		}
	}
	fputc('\n', out);
}

void section_heap(FILE *out, const struct totals *totals)
{
	const struct entry **processes = tally_by_weight(&totals->footprints);
	bool has_lines = figures_have(&totals->profile.total, MEASURE_ALLOCATIONS);
	struct interner shown = { 0 };

	if (heap_totals_of(totals).are_known) {
		print_totals(out, totals);
		for (size_t i = 0; has_lines && i < ARRAY_SIZE(rankings); i++)
			print_ranking(out, totals, &rankings[i], &shown);
		print_sizes(out, totals);
	}
	if (*processes)
		print_footprint(out, totals, *processes);
	interner_clear(&shown);
	free(processes);
}
