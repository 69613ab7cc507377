/* The page's collectives: their calls, their bandwidth, and the calls that had not returned. */
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "analysis/cluster/bandwidth.h"
#include "analysis/words.h"
#include "model/alloc.h"
#include "output/chart/scale.h"
#include "output/html/calls_sections.h"
#include "output/html/calls_table.h"

#define MOST_LINES 512

static double rank_of(const struct totals *totals, const struct entry *call, enum column_id column)
{
	const struct entry *process = tally_find(&totals->processes, &call->row);

	return process ? entry_number(process, column) : NAN;
}

static char *call_of(const struct totals *totals, const struct entry *call)
{
	(void)totals;
	return alloc_printf("%s%s",
			    row_text(&call->row, COL_API)
				    ?: row_text(&call->row, COL_NAME)
				       ?: "a call",
			    row_boolean(&call->row, COL_BEFORE_ATTACH) ? " (since before the attach)"
								       : "");
}

static const struct entry_column collective_columns[] = {
	{ "Operation", CELL_TEXT, .column = COL_OP },
	{ "Type", CELL_TEXT, .column = COL_DATATYPE },
	{ "Calls", CELL_COUNT, .column = COL_CALLS },
	{ "Bytes", CELL_BYTES, .column = COL_BYTES },
	{ "Host time", CELL_TIME, COL_HOST_TOTAL_NS, .has_bar = true },
	{ "Longest", CELL_TIME, .column = COL_HOST_MAX_NS },
	{ "Timed on a device", CELL_COUNT, .column = COL_DEVICE_CALLS },
	{ "Device time, with waiting", CELL_TIME, COL_DEVICE_TOTAL_NS, .has_bar = true },
	{ 0 },
};

static const struct entry_column pending_columns[] = {
	{ "Call", CELL_CODE, .text = call_of },
	{ "Host", CELL_TEXT, .text = entry_host },
	{ "Rank", CELL_ID, COL_RANK, .number = rank_of },
	{ "PID", CELL_ID, .column = COL_PID },
	{ "Thread", CELL_ID, .column = COL_TID },
	{ "Sequence", CELL_ID, .column = COL_SEQUENCE },
	{ "Bytes", CELL_BYTES, .column = COL_BYTES },
	{ "Not returned after", CELL_TIME, COL_DURATION_NS, .has_bar = true },
	{ 0 },
};

static struct words rate_words(const struct bandwidth_line *line, double rate)
{
	return words_format("%s%s", bandwidth_is_bound(line) ? ">" : "",
			    scale_value_words(CHART_BYTE_RATE, rate).text);
}

static void write_line(struct html_page *page, const struct bandwidth_line *line, double fastest)
{
	double slow = bandwidth_quantile(line, 0.1) * line->bus_factor;

	html_row(page);
	html_cell(page, "%s%s", line->op, bandwidth_mark(line));
	html_cell_as(page, CELL_COUNT, line->ranks);
	html_cell_as(page, CELL_BYTES, line->bytes / (double)line->calls);
	html_cell_as(page, CELL_COUNT, (double)line->calls);
	html_cell_as(page, CELL_TIME, line->duration_ns / (double)line->calls);
	html_cell_number(page, line->algorithm_bytes_per_s,
			 rate_words(line, line->algorithm_bytes_per_s).text);
	html_cell_bar(page, line->bus_bytes_per_s, rate_words(line, line->bus_bytes_per_s).text,
		      fastest > 0 ? line->bus_bytes_per_s / fastest : 0);
	html_cell_number(page, slow, rate_words(line, slow).text);
}

static void write_lines(struct html_page *page, const struct bandwidths *bandwidths)
{
	size_t shown = MIN(bandwidths->count, MOST_LINES);
	char *basis = bandwidths_explain(bandwidths->lines, shown);
	double fastest = 0;

	for (size_t i = 0; i < shown; i++)
		fastest = fmax(fastest, bandwidths->lines[i].bus_bytes_per_s);
	html_table(page, "bandwidth-table",
		   "Operation|>Ranks|>Size|>Calls|>Time|>Algorithm|>Bus|>Bus, 10th percentile");
	for (size_t i = 0; i < shown; i++)
		write_line(page, &bandwidths->lines[i], fastest);
	html_table_end(page);
	html_note(page,
		  "Means of a call, timed from the last rank's arrival, by the definitions of "
		  "nccl-tests.%s%s",
		  basis, shown < bandwidths->count ? " report -f json has further lines." : "");
	free(basis);
}

static void write_bandwidth(struct html_page *page)
{
	struct bandwidths bandwidths = bandwidths_of(page->totals);
	bool has_heading = bandwidths.count;

	if (bandwidths.count) {
		html_heading(page, "Bandwidth");
		write_lines(page, &bandwidths);
	}
	for (enum bandwidth_gap gap = 0; gap < BANDWIDTH_GAPS; gap++) {
		uint64_t calls = bandwidths.left_out[gap];

		/* Nobody misses the bandwidth of a barrier. */
		if (!calls || gap == BANDWIDTH_UNDEFINED)
			continue;
		if (!has_heading)
			html_heading(page, "Bandwidth");
		has_heading = true;
		html_note(page, "%s: %s %s %s.", bandwidths.count ? "Left out" : "Unknown",
			  words_count(calls).text, calls == 1 ? "call" : "calls",
			  calls == 1 ? bandwidth_gap_reason_for_one(gap)
				     : bandwidth_gap_reason(gap));
	}
	bandwidths_clear(&bandwidths);
}

void html_collectives(struct html_page *page)
{
	const struct totals *totals = page->totals;

	if (!totals->collectives.entries && !totals->pending.entries)
		return;
	html_section(page, "collectives",
		     totals->collectives.entries ? "Collectives" : "Pending calls");
	html_entries(page, "collective-table", NULL, tally_by_weight(&totals->collectives),
		     collective_columns);
	if (totals->collectives.entries)
		html_note(page,
			  "Summed over all ranks. Host time includes waiting for other ranks; "
			  "where a call only enqueues, it is not the transfer's time.");
	write_bandwidth(page);
	html_entries(page, "pending-table", totals->collectives.entries ? "Pending calls" : NULL,
		     tally_by_weight(&totals->pending), pending_columns);
	if (totals->pending.entries)
		html_note(page, "Each had not returned when it was last seen. It may have since.");
}
