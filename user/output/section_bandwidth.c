/* The summary's section on the bandwidth. */
#include <stdlib.h>
#include <sys/param.h>

#include "analysis/cluster/bandwidth.h"
#include "analysis/words.h"
#include "output/screen.h"
#include "output/sections.h"

#define LINES_SHOWN 6
#define NAME_WIDTH 22
#define MARKED_OP_WIDTH 11
#define FIGURES " %5s %9s %7s %9s %11s %11s\n"

static struct words rate(const struct bandwidth_line *line, double bytes_per_s)
{
	return words_at_least(false, bandwidth_is_bound(line), words_byte_rate(bytes_per_s));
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
	size_t shown = MIN(bandwidths->count, LINES_SHOWN);

	qsort(bandwidths->lines, bandwidths->count, sizeof(*bandwidths->lines), by_time);
	screen_heading(out, NAME_WIDTH, "Bandwidth", LINES_SHOWN, bandwidths->count);
	fprintf(out, FIGURES, "ranks", "size", "calls", "time", "algorithm", "bus");
	for (size_t i = 0; i < shown; i++) {
		const struct bandwidth_line *line = &bandwidths->lines[i];

		screen_cell(out, NAME_WIDTH, "  %.*s%s",
			    bandwidth_is_on_device(line) ? MARKED_OP_WIDTH : NAME_WIDTH, line->op,
			    bandwidth_mark(line));
		fprintf(out, FIGURES, words_count_within(line->ranks, 5).text,
			words_bytes(per_call(line, line->bytes)).text,
			words_count_within(line->calls, 7).text,
			words_duration(per_call(line, line->duration_ns)).text,
			rate(line, line->algorithm_bytes_per_s).text,
			rate(line, line->bus_bytes_per_s).text);
	}

	char *basis = bandwidths_explain(bandwidths->lines, shown);

	screen_paragraph(out, "", 2, "Means of a call, timed from the last rank's arrival.%s",
			 basis);
	free(basis);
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
