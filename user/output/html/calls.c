/* The page's calls: launches, copies, waits, ranges, ioctls and mappings. */
#include <inttypes.h>
#include <math.h>

#include "analysis/durations.h"
#include "analysis/words.h"
#include "model/alloc.h"
#include "output/html/calls_sections.h"
#include "output/html/calls_table.h"

static double per_return(const struct totals *totals, const struct entry *entry,
			 enum column_id column)
{
	(void)totals;
	return entry_amount(entry, COL_RETURNS)
		       ? entry_number(entry, column) / entry_number(entry, COL_RETURNS)
		       : NAN;
}

static double median(const struct totals *totals, const struct entry *entry, enum column_id column)
{
	(void)totals;
	return row_has(&entry->row, column) ? (double)percentiles_of_calls(entry).p50_ns : NAN;
}

static double p99(const struct totals *totals, const struct entry *entry, enum column_id column)
{
	(void)totals;
	return row_has(&entry->row, column) ? (double)percentiles_of_calls(entry).p99_ns : NAN;
}

static char *name_or_other(const struct totals *totals, const struct entry *entry)
{
	(void)totals;
	return alloc_string(row_text(&entry->row, COL_NAME)
				    ?: (row_has(&entry->row, COL_API) ? "(unnamed)" : "(other)"));
}

static char *direction_of(const struct totals *totals, const struct entry *entry)
{
	(void)totals;
	return alloc_string(row_text(&entry->row, COL_DIRECTION) ?: "inferred by the runtime");
}

static char *command_of(const struct totals *totals, const struct entry *entry)
{
	if (!row_has(&entry->row, COL_NAME) && row_has(&entry->row, COL_CMD))
		return alloc_printf("0x%" PRIx64, row_hex(&entry->row, COL_CMD));
	return name_or_other(totals, entry);
}

/* clang-format off */
#define HOST_TIMES \
	{ "Host time", CELL_TIME, COL_HOST_TOTAL_NS, .has_bar = true }, \
	{ "Mean", CELL_TIME, COL_HOST_TOTAL_NS, .is_unscaled = true, .number = per_return }, \
	{ "Longest", CELL_TIME, COL_HOST_MAX_NS, .is_unscaled = true }
#define PERCENTILES \
	{ "p50", CELL_TIME, COL_HISTOGRAM, .is_rough = true, .number = median }, \
	{ "p99", CELL_TIME, COL_HISTOGRAM, .is_rough = true, .number = p99 }, \
	{ "Longest", CELL_TIME, COL_MAX_NS, .is_unscaled = true }
/* clang-format on */

static const struct entry_column launch_columns[] = {
	{ "Kernel or function", CELL_CODE, .text = name_or_other },
	{ "Through", CELL_CODE, .column = COL_API },
	{ "Calls", CELL_COUNT, COL_CALLS, .has_bar = true },
	HOST_TIMES,
	{ 0 },
};

static const struct entry_column copy_columns[] = {
	{ "Direction", CELL_TEXT, .text = direction_of },
	{ "Calls", CELL_COUNT, .column = COL_CALLS },
	{ "Bytes", CELL_BYTES, COL_BYTES, .has_bar = true },
	HOST_TIMES,
	{ 0 },
};

static const struct entry_column wait_columns[] = {
	{ "Function", CELL_CODE, .column = COL_API },
	{ "Calls", CELL_COUNT, .column = COL_CALLS },
	HOST_TIMES,
	{ 0 },
};

static const struct entry_column memory_columns[] = {
	{ "Operation", CELL_TEXT, .column = COL_OP },
	{ "Calls", CELL_COUNT, .column = COL_CALLS },
	{ "Failed", CELL_COUNT, .column = COL_ERRORS },
	{ "Bytes", CELL_BYTES, COL_BYTES, .has_bar = true },
	HOST_TIMES,
	{ 0 },
};

static const struct entry_column range_columns[] = {
	{ "Name", CELL_CODE, .text = name_or_other },
	{ "Domain", CELL_TEXT, .column = COL_DOMAIN },
	{ "Calls", CELL_COUNT, .column = COL_CALLS },
	{ "Unfinished", CELL_COUNT, .column = COL_UNFINISHED },
	{ "Not timed", CELL_COUNT, .column = COL_UNTIMED },
	{ "Host time", CELL_TIME, COL_BUSY_NS, .has_bar = true },
	PERCENTILES,
	{ "Timed on a device", CELL_COUNT, COL_DEVICE_CALLS, .is_unscaled = true },
	{ "Device busy", CELL_TIME, COL_DEVICE_BUSY_NS, .has_bar = true, .is_unscaled = true },
	{ "Device idle", CELL_TIME, COL_DEVICE_IDLE_NS, .is_unscaled = true },
	{ 0 },
};

static const struct entry_column ioctl_columns[] = {
	{ "Command", CELL_CODE, .text = command_of },
	{ "Device", CELL_TEXT, .column = COL_DEVICE },
	{ "Driver", CELL_TEXT, .column = COL_DRIVER },
	{ "Calls", CELL_COUNT, .column = COL_CALLS },
	{ "Failed", CELL_COUNT, .column = COL_ERRORS },
	{ "Time", CELL_TIME, COL_TOTAL_NS, .has_bar = true },
	PERCENTILES,
	{ 0 },
};

static void write_sum(struct html_page *page, const char *label, const struct tally *tally,
		      enum column_id column, struct words (*words)(uint64_t), const char *remark)
{
	bool is_known = false, is_estimate = false, at_least = false;
	uint64_t sum = 0;

	for (const struct entry *entry = tally->entries; entry; entry = entry->hh.next) {
		if (__builtin_add_overflow(sum, entry_amount(entry, column), &sum))
			return;
		is_known |= row_has(&entry->row, column);
		is_estimate |= row_boolean(&entry->row, COL_ESTIMATED);
		at_least |= row_boolean(&entry->row, COL_AT_LEAST);
	}
	if (is_known)
		html_key_figure(page, label,
				words_at_least(is_estimate || tally->dropped,
					       at_least || tally->dropped, words(sum))
					.text,
				remark);
}

static void write_launches(struct html_page *page)
{
	const struct totals *totals = page->totals;

	if (!totals->launches.entries && !totals->copies.entries && !totals->syncs.entries &&
	    !totals->device_memory.entries)
		return;
	html_section(page, "launches", "Launches and copies");
	html_key_figures(page);
	write_sum(page, "Launches", &totals->launches, COL_CALLS, words_count, NULL);
	write_sum(page, "Launching", &totals->launches, COL_HOST_TOTAL_NS, words_duration,
		  "host time, all threads");
	write_sum(page, "Copied", &totals->copies, COL_BYTES, words_bytes, NULL);
	write_sum(page, "Waiting", &totals->syncs, COL_HOST_TOTAL_NS, words_duration,
		  "host time, all threads");
	html_key_figures_end(page);
	html_entries(page, "launch-table", "Launches", tally_by_weight(&totals->launches),
		     launch_columns);
	html_entries(page, "copy-table", "Copies", tally_by_weight(&totals->copies), copy_columns);
	html_entries(page, "wait-table", "Waits", tally_by_weight(&totals->syncs), wait_columns);
	html_entries(page, "device-memory-table", "Device memory",
		     tally_by_weight(&totals->device_memory), memory_columns);

	const char *why = totals_why_no_device_times(totals);

	html_note(page,
		  "All times are the host's. For a call that only enqueues work, that is "
		  "not how long the device took.%s%s%s",
		  why ? " There are no device times: " : "", why ?: "", why ? "." : "");
}

static void write_ranges(struct html_page *page)
{
	const struct totals *totals = page->totals;

	if (!totals->ranges.entries && !totals->marks.entries)
		return;
	html_section(page, "ranges", "Ranges and marks");
	html_entries(page, "range-table", "Ranges", tally_by_weight(&totals->ranges),
		     range_columns);
	if (totals->ranges.entries)
		html_note(page, "A range's host time includes that of the ranges within it.");
	html_entries(page, "mark-table", "Marks", tally_by_weight(&totals->marks), range_columns);
}

static void write_system_calls(struct html_page *page)
{
	const struct totals *totals = page->totals;

	if (!totals->ioctls.entries && !totals->mappings.entries)
		return;
	html_section(page, "ioctls", "System calls");
	html_entries(page, "ioctl-table", "Ioctls", tally_by_weight(&totals->ioctls),
		     ioctl_columns);
	html_entries(page, "mapping-table", "Mappings", tally_by_weight(&totals->mappings),
		     memory_columns);
}

void html_device_sections(struct html_page *page)
{
	html_device_work(page);
	write_launches(page);
	write_ranges(page);
	html_collectives(page);
	html_ranks_and_clocks(page);
	write_system_calls(page);
	html_gpus(page);
	html_node(page);
	html_fabric(page);
}
