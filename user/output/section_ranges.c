/* The summary's timed functions and markers. */
#include <stdlib.h>

#include "analysis/durations.h"
#include "analysis/words.h"
#include "output/screen.h"
#include "output/sections.h"

#define RANGES_SHOWN 5
#define NAME_WIDTH 35
#define FIGURES " %9s %8s %8s %8s %7s\n"

static void print_device(FILE *out, const struct entry *range)
{
	uint64_t calls = entry_amount(range, COL_DEVICE_CALLS);

	if (!calls || !entry_amount(range, COL_DEVICE_BUSY_NS))
		return;

	char *list = section_device_shares(range, 1);

	if (calls != entry_amount(range, COL_CALLS))
		screen_list(&list, "; ", "for %s of the calls", words_count(calls).text);
	screen_paragraph(out, "    device:", 12, "%s", list);
	free(list);
}

static void print_range(FILE *out, const struct entry *range)
{
	const char *name = row_text(&range->row, COL_NAME);
	const char *domain = row_text(&range->row, COL_DOMAIN);
	struct words calls = words_scaled(
		range, words_count_within(entry_amount(range, COL_CALLS),
					  9 - row_boolean(&range->row, COL_ESTIMATED)));
	uint64_t unfinished = entry_amount(range, COL_UNFINISHED);
	uint64_t untimed = entry_amount(range, COL_UNTIMED);
	char *list = NULL;

	screen_cell(out, NAME_WIDTH, "  %s%s%s", domain ? domain : "", domain ? ": " : "",
		    name ? name : "(other)");
	if (row_has(&range->row, COL_HISTOGRAM)) {
		struct percentiles percentiles = percentiles_of_calls(range);

		fprintf(out, FIGURES, calls.text,
			words_scaled(range, words_duration(entry_amount(range, COL_BUSY_NS))).text,
			words_about(true, words_duration(percentiles.p50_ns)).text,
			words_about(true, words_duration(percentiles.p99_ns)).text,
			words_duration(percentiles.max_ns).text);
	} else {
		fprintf(out, FIGURES, calls.text, "-", "-", "-", "-");
	}
	if (unfinished)
		screen_list(&list, ", ", "%s unfinished", words_count(unfinished).text);
	if (untimed)
		screen_list(&list, ", ", "%s not timed", words_count(untimed).text);
	if (list)
		screen_paragraph(out, "", 4, "%s", list);
	free(list);
	print_device(out, range);
}

void section_ranges(FILE *out, const struct totals *totals)
{
	size_t count = tally_count(&totals->ranges);

	if (!count)
		return;

	const struct entry **ranges = tally_by_weight(&totals->ranges);

	screen_heading(out, NAME_WIDTH, "Ranges, host time", RANGES_SHOWN, count);
	fprintf(out, FIGURES, "calls", "busy", "p50", "p99", "max");
	for (size_t i = 0; i < count && i < RANGES_SHOWN; i++)
		print_range(out, ranges[i]);
	free(ranges);
}
