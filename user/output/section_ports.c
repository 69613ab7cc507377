/* The summary's InfiniBand and RoCE ports: their traffic, then whatever went wrong on them. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/ports.h"
#include "analysis/words.h"
#include "model/alloc.h"
#include "model/clock.h"
#include "output/screen.h"
#include "output/sections.h"

#define SHOWN_WITH_JOB 4
#define SHOWN_ALONE 16
#define NAME_WIDTH 25
#define FIGURES " %8s %10s %10s %9s %6s %6s\n"

static const enum column_id troubles[] = {
	COL_LINK_DOWNED,	   COL_LINK_RECOVERIES,
	COL_SYMBOL_ERRORS,	   COL_RCV_ERRORS,
	COL_LINK_INTEGRITY_ERRORS, COL_BUFFER_OVERRUNS,
	COL_RCV_REMOTE_ERRORS,	   COL_XMIT_CONSTRAINT_ERRORS,
	COL_RCV_CONSTRAINT_ERRORS, COL_VL15_DROPPED,
	COL_XMIT_DISCARDS,	   COL_OUT_OF_BUFFER,
	COL_OUT_OF_SEQUENCE,	   COL_ACK_TIMEOUTS,
	COL_RETRANSMISSIONS,	   COL_XMIT_WAIT,
	COL_ECN_MARKED_PACKETS,	   COL_CNP_SENT,
	COL_CNP_HANDLED,	   COL_CNP_IGNORED,
};

static const struct words unknown = { "-" };

static char *name_of(const struct totals *totals, const struct row *row)
{
	const char *device = row_text(row, COL_DEVICE);
	bool one_host = tally_count(&totals->hosts) <= 1;

	return alloc_printf("%s%s%s/%" PRId64, one_host ? "" : row->host, one_host ? "" : " ",
			    device ? device : "?", row_integer(row, COL_PORT));
}

static struct words link_of(const struct row *row)
{
	const char *state = row_text(row, COL_STATE);
	struct words words = unknown;

	if (state && strcmp(state, "active") != 0)
		return (struct words){ "inactive" };
	if (row_has(row, COL_LINK_BYTES_PER_S))
		snprintf(words.text, sizeof(words.text), "%.4g Gb/s",
			 (double)row_integer(row, COL_LINK_BYTES_PER_S) * 8 / 1e9);
	return words;
}

static struct words rate_of(const struct entry *entry, enum column_id column, uint64_t time_ns)
{
	if (!time_ns)
		return unknown;

	double rate = (double)entry_amount(entry, column) * NS_PER_S / (double)time_ns;

	return words_bytes((uint64_t)fmin(rate, 1e18));
}

static struct words packets_of(const struct entry *entry)
{
	if (!row_has(&entry->row, COL_XMIT_PACKETS) || !row_has(&entry->row, COL_RCV_PACKETS))
		return unknown;
	return words_count_within(
		entry_amount(entry, COL_XMIT_PACKETS) + entry_amount(entry, COL_RCV_PACKETS), 9);
}

static struct words share_of(double part, double whole)
{
	return whole > 0 ? words_share((uint64_t)ceil(part / whole * 1e6), 1000000) : unknown;
}

static void print_port(FILE *out, const struct totals *totals, const struct entry *entry)
{
	const struct port_total *total = (const struct port_total *)entry;
	char *name = name_of(totals, &entry->row);

	screen_cell(out, NAME_WIDTH, "  %s", name);
	fprintf(out, FIGURES, link_of(&entry->row).text,
		rate_of(entry, COL_XMIT_BYTES, total->xmit_ns).text,
		rate_of(entry, COL_RCV_BYTES, total->rcv_ns).text, packets_of(entry).text,
		share_of(total->busy_ns, total->rated_ns).text,
		share_of(total->peak_utilization, total->rated_ns > 0).text);
	free(name);
}

/* Text to free(), or NULL. A port that was down throughout is only unplugged. */
static char *troubles_of(const struct entry *entry)
{
	const struct port_total *total = (const struct port_total *)entry;
	const char *state = row_text(&entry->row, COL_STATE);
	char *list = NULL;

	if (state && !strcmp(state, "active")) {
		if (total->was_inactive)
			screen_list(&list, ", ", "not active for a time");
	} else if (state && (total->was_active || strcmp(state, "down") != 0)) {
		screen_list(&list, ", ", "%s at the end", state);
	}
	for (size_t i = 0; i < ARRAY_SIZE(troubles); i++)
		if (entry_amount(entry, troubles[i]))
			screen_list(&list, ", ", "%s %s", columns[troubles[i]].name,
				    words_count(entry_amount(entry, troubles[i])).text);
	if (row_has(&entry->row, COL_SATURATED))
		screen_list(&list, "; ",
			    "stuck at the largest value until reset (perfquery -R): %s",
			    row_text(&entry->row, COL_SATURATED));
	return list;
}

void section_ports(FILE *out, const struct totals *totals)
{
	const struct entry **ports = tally_by_weight(&totals->ports);
	size_t count = tally_count(&totals->ports), troubled = 0;
	size_t shown = totals_top(totals, totals->processes.entries ? SHOWN_WITH_JOB : SHOWN_ALONE);

	if (count) {
		screen_heading(out, NAME_WIDTH, "Ports", shown, count);
		fprintf(out, FIGURES, "link", "sent/s", "received/s", "packets", "use", "peak");
	}
	for (size_t i = 0; i < count && i < shown; i++)
		print_port(out, totals, ports[i]);
	for (size_t i = 0; i < count; i++) {
		char *list = troubles_of(ports[i]), *name = name_of(totals, &ports[i]->row);

		if (list && troubled++ < shown)
			screen_paragraph(out, "", 2, "%s: %s", name, list);
		free(list);
		free(name);
	}
	if (troubled > shown)
		screen_paragraph(out, "", 2, "and %zu more with errors or waits", troubled - shown);
	free(ports);
}
