/* The summary's calls into runtimes: copies, device memory, waits, collectives and markers. */
#include <inttypes.h>
#include <stdlib.h>

#include "analysis/words.h"
#include "output/screen.h"
#include "output/sections.h"

#define LISTED 4
#define COLLECTIVES_SHOWN 4
#define COLLECTIVE_WIDTH 35
#define COLLECTIVE_FIGURES " %9s %11s %11s %10s\n"
#define PENDING_SHOWN 3

/* "12 host_to_device (3 MiB, 2 ms on the host), ..." */
static void print_list(FILE *out, const char *label, const struct tally *tally, enum column_id name,
		       const char *unnamed)
{
	const struct entry **entries = tally_by_weight(tally);
	size_t count = tally_count(tally);
	char *list = NULL;

	for (size_t i = 0; i < count && i < LISTED; i++) {
		const struct row *row = &entries[i]->row;
		char *details = NULL;

		screen_list(
			&list, ", ", "%s %s",
			words_scaled(entries[i], words_count(entry_amount(entries[i], COL_CALLS)))
				.text,
			row_has(row, name) ? row_text(row, name) : unnamed);
		if (row_has(row, COL_BYTES))
			screen_list(&details, ", ", "%s",
				    words_scaled(entries[i],
						 words_bytes(entry_amount(entries[i], COL_BYTES)))
					    .text);
		if (row_has(row, COL_HOST_TOTAL_NS))
			screen_list(&details, ", ", "%s on the host",
				    words_scaled(entries[i],
						 words_duration(entry_amount(entries[i],
									     COL_HOST_TOTAL_NS)))
					    .text);
		if (details)
			screen_list(&list, " ", "(%s)", details);
		free(details);
	}
	if (count > LISTED)
		screen_list(&list, ", ", "and %zu more", count - LISTED);
	if (list)
		screen_paragraph(out, label, SECTION_INDENT, "%s", list);
	free(list);
	free(entries);
}

void section_devices(FILE *out, const struct totals *totals)
{
	if (totals->copies.entries || totals->device_memory.entries || totals->syncs.entries ||
	    totals->marks.entries)
		fputc('\n', out);
	print_list(out, "Copies", &totals->copies, COL_DIRECTION, "of an inferred direction");
	print_list(out, "Device", &totals->device_memory, COL_OP, "other");
	print_list(out, "Waits", &totals->syncs, COL_API, "other");
	print_list(out, "Marks", &totals->marks, COL_NAME, "unnamed");
}

static struct words time_or_dash(const struct entry *entry, enum column_id column)
{
	return row_has(&entry->row, column) ? words_duration(entry_amount(entry, column))
					    : (struct words){ "-" };
}

static void print_collective(FILE *out, const struct entry *entry)
{
	const char *op = row_text(&entry->row, COL_OP), *type = row_text(&entry->row, COL_DATATYPE);

	screen_cell(out, COLLECTIVE_WIDTH, "  %s %s", op ? op : "(other)", type ? type : "");
	fprintf(out, COLLECTIVE_FIGURES, words_count_within(entry_amount(entry, COL_CALLS), 9).text,
		row_has(&entry->row, COL_BYTES) ? words_bytes(entry_amount(entry, COL_BYTES)).text
						: "-",
		time_or_dash(entry, COL_HOST_TOTAL_NS).text,
		time_or_dash(entry, COL_HOST_MAX_NS).text);
	if (!entry_amount(entry, COL_DEVICE_CALLS))
		return;
	screen_cell(out, COLLECTIVE_WIDTH, "    device time, with waiting");
	fprintf(out, COLLECTIVE_FIGURES,
		words_count_within(entry_amount(entry, COL_DEVICE_CALLS), 9).text,
		row_has(&entry->row, COL_DEVICE_BYTES)
			? words_bytes(entry_amount(entry, COL_DEVICE_BYTES)).text
			: "-",
		time_or_dash(entry, COL_DEVICE_TOTAL_NS).text,
		time_or_dash(entry, COL_DEVICE_MAX_NS).text);
}

static void print_pending(FILE *out, const struct totals *totals, const struct entry *call,
			  const char *label)
{
	const struct entry *process = tally_find(&totals->processes, &call->row);
	const char *api = row_text(&call->row, COL_API);
	char *text = NULL;

	screen_list(&text, "", "%s", api ? api : "a call");
	if (row_has(&call->row, COL_SEQUENCE))
		screen_list(&text, " ", "number %" PRId64, row_integer(&call->row, COL_SEQUENCE));
	if (process && row_has(&process->row, COL_RANK))
		screen_list(&text, " ", "in rank %" PRId64, row_integer(&process->row, COL_RANK));
	else
		screen_list(&text, " ", "in process %" PRId64, row_integer(&call->row, COL_PID));
	screen_paragraph(out, label, SECTION_INDENT, "%s had not returned after %s", text,
			 words_duration(call->weight).text);
	free(text);
}

void section_collectives(FILE *out, const struct totals *totals)
{
	const struct entry **collectives = tally_by_weight(&totals->collectives),
			   **pending = tally_by_weight(&totals->pending);
	size_t count = tally_count(&totals->collectives), waiting = tally_count(&totals->pending);

	if (count) {
		screen_heading(out, COLLECTIVE_WIDTH, "Collectives", COLLECTIVES_SHOWN, count);
		fprintf(out, COLLECTIVE_FIGURES, "calls", "bytes", "host time", "longest");
	} else if (waiting) {
		fputc('\n', out);
	}
	for (size_t i = 0; i < count && i < COLLECTIVES_SHOWN; i++)
		print_collective(out, collectives[i]);
	for (size_t i = 0; i < waiting && i < PENDING_SHOWN; i++)
		print_pending(out, totals, pending[i], i ? "" : "Pending");
	if (waiting > PENDING_SHOWN)
		screen_paragraph(out, "", SECTION_INDENT, "and %zu more", waiting - PENDING_SHOWN);
	free(collectives);
	free(pending);
}
