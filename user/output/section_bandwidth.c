/* The summary's section on the bandwidth. */
#include <stdlib.h>

#include "analysis/cluster/bandwidth.h"
#include "analysis/words.h"
#include "output/screen.h"
#include "output/sections.h"

#define LINES_SHOWN 6
#define NAME_WIDTH 22
#define FIGURES " %5s %9s %7s %9s %11s %11s\n"

/* Decimal, as nccl-tests and data sheets have it. */
static struct words rate(const struct bandwidth_line *line, double bytes_per_s)
{
	static const char *const units[] = { "B/s", "kB/s", "MB/s", "GB/s", "TB/s" };
	struct words words;
	size_t unit = 0;

	for (; bytes_per_s >= 999.5 && unit < 4; unit++)
		bytes_per_s /= 1000;
	snprintf(words.text, sizeof(words.text), "%s%.3g %s",
		 line->timing == BANDWIDTH_LEAST_SUM ? ">" : "", bytes_per_s, units[unit]);
	return words;
}

static uint64_t per_call(const struct bandwidth_line *line, double sum)
{
	double mean = sum / (double)line->calls;

	return mean < (double)INT64_MAX ? (uint64_t)mean : INT64_MAX;
}

static int by_time(const void *left, const void *right)
{
	const struct bandwidth_line *a = left, *b = right;

	return (a->duration_ns < b->duration_ns) - (a->duration_ns > b->duration_ns);
}

static void print_lines(FILE *out, struct bandwidths *bandwidths)
{
	bool has_sums = false;

	qsort(bandwidths->lines, bandwidths->count, sizeof(*bandwidths->lines), by_time);
	screen_heading(out, NAME_WIDTH, "Bandwidth", LINES_SHOWN, bandwidths->count);
	fprintf(out, FIGURES, "ranks", "size", "calls", "time", "algorithm", "bus");
	for (size_t i = 0; i < bandwidths->count && i < LINES_SHOWN; i++) {
		const struct bandwidth_line *line = &bandwidths->lines[i];

		screen_cell(out, NAME_WIDTH, "  %s", line->op);
		fprintf(out, FIGURES, words_count_within(line->ranks, 5).text,
			words_bytes(per_call(line, line->bytes)).text,
			words_count_within(line->calls, 7).text,
			words_duration(per_call(line, line->duration_ns)).text,
			rate(line, line->algorithm_bytes_per_s).text,
			rate(line, line->bus_bytes_per_s).text);
		has_sums |= line->timing == BANDWIDTH_LEAST_SUM;
	}
	screen_paragraph(out, "", 2, "Means of a call, timed from the last rank's arrival.%s",
			 has_sums
				 ? " > marks times that may hold waiting: of calls that were timed "
				   "together (--events times each), or matched by the wall clock."
				 : "");
}

void section_bandwidth(FILE *out, const struct totals *totals)
{
	struct bandwidths bandwidths = bandwidths_of(totals);
	char *gaps = NULL;

	/* Nobody misses the bandwidth of a barrier. */
	bandwidths.left_out[BANDWIDTH_UNDEFINED] = 0;
	for (enum bandwidth_gap gap = 0; gap < BANDWIDTH_GAPS; gap++) {
		if (bandwidths.left_out[gap] == 1)
			screen_list(&gaps, "; ", "1 call %s", bandwidth_gap_reason_for_one(gap));
		else if (bandwidths.left_out[gap])
			screen_list(&gaps, "; ", "%s calls %s",
				    words_count(bandwidths.left_out[gap]).text,
				    bandwidth_gap_reason(gap));
	}
	if (bandwidths.count) {
		print_lines(out, &bandwidths);
		if (gaps)
			screen_paragraph(out, "", 2, "Left out: %s.", gaps);
	} else if (gaps) {
		fputc('\n', out);
		screen_paragraph(out, "Bandwidth", SECTION_INDENT, "unknown: %s.", gaps);
	}
	free(gaps);
	bandwidths_clear(&bandwidths);
}
