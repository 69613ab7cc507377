/* The summary's GPUs: a line for each, what went wrong on them, and their largest processes. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/words.h"
#include "output/screen.h"
#include "output/sections.h"

#define SHOWN 8
#define SHOWN_ALONE 16
#define PROCESSES_SHOWN 4
#define TROUBLES_SHOWN 8
#define NAME_WIDTH 33
#define FIGURES " %5s %6s %16s %8s %7s\n"

static struct words real_or_dash(const struct entry *entry, enum column_id column, double scale,
				 const char *unit)
{
	struct words words = { "-" };

	if (row_has(&entry->row, column))
		snprintf(words.text, sizeof(words.text), "%.0f%s",
			 row_real(&entry->row, column) * scale, unit);
	return words;
}

static const char *text_of(const struct entry *entry, enum column_id column)
{
	return row_has(&entry->row, column) ? row_text(&entry->row, column) : "";
}

/* Text to free(). */
static char *name_of(const struct totals *totals, const struct entry *entry)
{
	char *name = NULL;

	if (tally_count(&totals->hosts) > 1)
		screen_list(&name, "", "%s", entry->row.host);
	screen_list(&name, " ", "%s", text_of(entry, COL_DEVICE));
	return name;
}

static void print_device(FILE *out, const struct totals *totals, const struct entry *entry)
{
	char *name = name_of(totals, entry), *memory = NULL;

	if (row_has(&entry->row, COL_MEMORY_USED_BYTES))
		screen_list(&memory, "", "%s",
			    words_bytes_short(entry_amount(entry, COL_MEMORY_USED_BYTES)).text);
	if (memory && row_has(&entry->row, COL_MEMORY_TOTAL_BYTES))
		screen_list(&memory, " of ", "%s",
			    words_bytes_short(entry_amount(entry, COL_MEMORY_TOTAL_BYTES)).text);
	screen_cell(out, NAME_WIDTH, "  %s %s", name, text_of(entry, COL_NAME));
	fprintf(out, FIGURES, real_or_dash(entry, COL_UTILIZATION, 100, "%").text,
		real_or_dash(entry, COL_TENSOR_ACTIVE, 100, "%").text, memory ? memory : "-",
		real_or_dash(entry, COL_POWER_W, 1, " W").text,
		real_or_dash(entry, COL_TEMPERATURE_C, 1, " C").text);
	free(name);
	free(memory);
}

/* Text to free(), or NULL. */
static char *trouble_of(const struct entry *entry)
{
	const struct gpu_total *total = (const struct gpu_total *)entry;
	uint64_t xids = entry_amount(entry, COL_XID_ERRORS);
	uint64_t corrected = entry_amount(entry, COL_ECC_CORRECTED);
	uint64_t uncorrected = entry_amount(entry, COL_ECC_UNCORRECTED);
	char *list = NULL;

	if (row_has(&entry->row, COL_STATE))
		screen_list(&list, "; ", "%s for %s", text_of(entry, COL_STATE),
			    words_duration(total->silent_ns).text);
	if (xids)
		screen_list(&list, "; ", "%s XID error%s", words_count(xids).text,
			    xids > 1 ? "s" : "");
	if (xids && row_has(&entry->row, COL_XID))
		screen_list(&list, ", ", "last %" PRIu64, entry_amount(entry, COL_XID));
	if (uncorrected)
		screen_list(&list, "; ", "ECC errors not corrected: %s",
			    words_count(uncorrected).text);
	if (corrected)
		screen_list(&list, "; ", "ECC errors corrected: %s", words_count(corrected).text);
	if (total->throttled_ns)
		screen_list(
			&list, "; ", "throttled in %s of the readings (%s)",
			words_share(total->throttled_ns, entry_amount(entry, COL_INTERVAL_NS)).text,
			text_of(entry, COL_THROTTLE_REASONS));
	return list;
}

static void print_troubles(FILE *out, const struct totals *totals, const struct entry **devices)
{
	size_t count = 0;

	/* Those that failed come before those that were only slowed or corrected. */
	for (int pass = 0; pass < 2; pass++) {
		for (const struct entry **each = devices; *each; each++) {
			bool failed = row_has(&(*each)->row, COL_STATE) ||
				      entry_amount(*each, COL_XID_ERRORS) ||
				      entry_amount(*each, COL_ECC_UNCORRECTED);
			char *trouble = failed == !pass ? trouble_of(*each) : NULL;
			char *name = name_of(totals, *each);

			if (trouble && count++ < TROUBLES_SHOWN)
				screen_paragraph(out, count > 1 ? "" : "  health", SECTION_INDENT,
						 "%s: %s", name, trouble);
			free(name);
			free(trouble);
		}
	}
	if (count > TROUBLES_SHOWN)
		screen_paragraph(out, "", SECTION_INDENT, "and %zu more", count - TROUBLES_SHOWN);
}

static void print_traffic(FILE *out, const struct totals *totals)
{
	static const struct {
		const char *name;
		enum column_id sent, received;
	} links[] = { { "PCIe", COL_PCIE_XMIT_BYTES, COL_PCIE_RCV_BYTES },
		      { "NVLink", COL_NVLINK_XMIT_BYTES, COL_NVLINK_RCV_BYTES } };
	char *list = NULL;

	for (size_t i = 0; i < sizeof(links) / sizeof(*links); i++) {
		uint64_t sent = 0, received = 0;
		bool sampled = false;

		for (const struct entry *each = totals->gpus.devices.entries; each;
		     each = each->hh.next) {
			if (!row_has(&each->row, links[i].sent) ||
			    !row_has(&each->row, links[i].received))
				continue;
			sent += entry_amount(each, links[i].sent);
			received += entry_amount(each, links[i].received);
			sampled |=
				!!strstr(text_of(each, COL_SAMPLED), columns[links[i].sent].name);
		}
		if (sent || received)
			screen_list(&list, "; ", "%s sent %s and received %s", links[i].name,
				    words_about(sampled, words_bytes(sent)).text,
				    words_about(sampled, words_bytes(received)).text);
	}
	if (list)
		screen_paragraph(out, "  traffic", SECTION_INDENT, "%s", list);
	free(list);
}

static void print_processes(FILE *out, const struct totals *totals)
{
	const struct entry **processes = tally_by_weight(&totals->gpus.processes);
	size_t count = tally_count(&totals->gpus.processes);
	char *list = NULL;

	for (size_t i = 0; i < count && i < PROCESSES_SHOWN; i++) {
		const struct entry *each = processes[i];
		char *name = name_of(totals, each);

		screen_list(&list, "; ", "%s %" PRIu64 " on %s",
			    row_has(&each->row, COL_COMM) ? text_of(each, COL_COMM) : "process",
			    entry_amount(each, COL_PID), name);
		if (row_has(&each->row, COL_MEMORY_USED_BYTES))
			screen_list(&list, ", ", "%s", words_bytes(each->weight).text);
		if (row_has(&each->row, COL_UTILIZATION))
			screen_list(&list, ", ", "%s busy",
				    real_or_dash(each, COL_UTILIZATION, 100, "%").text);
		free(name);
	}
	if (count > PROCESSES_SHOWN)
		screen_list(&list, "; ", "and %zu more", count - PROCESSES_SHOWN);
	if (list)
		screen_paragraph(out, "  used by", SECTION_INDENT, "%s", list);
	free(list);
	free(processes);
}

void section_gpus(FILE *out, const struct totals *totals)
{
	size_t count = tally_count(&totals->gpus.devices);
	bool alone = !totals->processes.entries;
	size_t shown = totals_top(totals, alone ? SHOWN_ALONE : SHOWN);

	if (!count)
		return;

	const struct entry **devices = tally_by_label(&totals->gpus.devices);

	screen_heading(out, NAME_WIDTH, "GPUs", shown < count ? shown : count, count);
	fprintf(out, FIGURES, "busy", "tensor", "peak memory", "power", "hottest");
	for (size_t i = 0; i < count && i < shown; i++)
		print_device(out, totals, devices[i]);
	print_troubles(out, totals, devices);
	if (alone) {
		print_traffic(out, totals);
		print_processes(out, totals);
	}
	free(devices);
}
