/* The page's GPUs: their readings over time, a line for each, and the processes on them. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "analysis/fabric/port_words.h"
#include "model/alloc.h"
#include "output/html/calls_sections.h"
#include "output/html/calls_table.h"
#include "output/html/node_timeline.h"

static const struct timeline_track tracks[] = {
	{ "Utilisation", NODE_GPU_BUSY, { NULL, CHART_SHARE, 1 }, .has_heat = true },
	{ "Tensor pipe active", NODE_GPU_TENSOR, .value = { NULL, CHART_SHARE, 1 } },
	{ "Memory in use", NODE_GPU_MEMORY, .value = { NULL, CHART_BYTES, 0 } },
	{ "Power", NODE_GPU_POWER, .value = { "W", CHART_COUNT, 0 } },
	{ "Temperature", NODE_GPU_TEMPERATURE, .value = { "°C", CHART_COUNT, 0 } },
	{ "Clock", NODE_GPU_CLOCK, { "MHz", CHART_COUNT, 0 }, .divisor = 1e6F },
	{ "Readings throttled", NODE_GPU_THROTTLED, { NULL, CHART_SHARE, 1 }, .hides_zeros = true },
};

/* NULL for a GPU that is well. */
static char *trouble_of(const struct totals *totals, const struct entry *entry)
{
	const struct gpu_total *total = (const struct gpu_total *)entry;
	uint64_t xids = entry_amount(entry, COL_XID_ERRORS);
	uint64_t corrected = entry_amount(entry, COL_ECC_CORRECTED);
	uint64_t uncorrected = entry_amount(entry, COL_ECC_UNCORRECTED);
	char *list = NULL;

	(void)totals;
	if (row_has(&entry->row, COL_STATE))
		words_append(&list, "; ", "%s for %s", row_text(&entry->row, COL_STATE),
			     words_duration(total->silent_ns).text);
	if (xids)
		words_append(&list, "; ", "XID errors: %s", words_count(xids).text);
	if (xids && row_has(&entry->row, COL_XID))
		words_append(&list, ", ", "last %" PRIu64, entry_amount(entry, COL_XID));
	if (uncorrected)
		words_append(&list, "; ", "ECC errors not corrected: %s",
			     words_count(uncorrected).text);
	if (corrected)
		words_append(&list, "; ", "ECC errors corrected: %s", words_count(corrected).text);
	if (total->throttled_ns)
		words_append(
			&list, "; ", "throttled in %s of the readings (%s)",
			words_share(total->throttled_ns, entry_amount(entry, COL_INTERVAL_NS)).text,
			row_text(&entry->row, COL_THROTTLE_REASONS));
	return list;
}

static const struct entry_column device_columns[] = {
	{ "Host", CELL_TEXT, .text = entry_host },
	{ "GPU", CELL_TEXT, .column = COL_DEVICE },
	{ "Model", CELL_TEXT, .column = COL_NAME },
	{ "Utilisation", CELL_SHARE, COL_UTILIZATION, .has_bar = true },
	{ "Tensor", CELL_SHARE, .column = COL_TENSOR_ACTIVE },
	{ "Peak memory", CELL_BYTES, .column = COL_MEMORY_USED_BYTES },
	{ "Of", CELL_BYTES, .column = COL_MEMORY_TOTAL_BYTES },
	{ "Power", CELL_WATTS, .column = COL_POWER_W },
	{ "Hottest", CELL_CELSIUS, .column = COL_TEMPERATURE_C },
	{ "Clock", CELL_HERTZ, .column = COL_SM_CLOCK_HZ },
	{ 0 },
};

static const struct entry_column trouble_columns[] = {
	{ "Host", CELL_TEXT, .text = entry_host },
	{ "GPU", CELL_TEXT, .column = COL_DEVICE },
	{ "What happened", CELL_TEXT, .text = trouble_of },
	{ 0 },
};

static const struct entry_column process_columns[] = {
	{ "Host", CELL_TEXT, .text = entry_host },
	{ "GPU", CELL_TEXT, .column = COL_DEVICE },
	{ "Process", CELL_CODE, .column = COL_COMM },
	{ "PID", CELL_ID, .column = COL_PID },
	{ "Utilisation", CELL_SHARE, COL_UTILIZATION, .has_bar = true },
	{ "Peak memory", CELL_BYTES, COL_MEMORY_USED_BYTES, .has_bar = true },
	{ 0 },
};

static const struct entry **troubled(const struct totals *totals)
{
	const struct entry **devices = tally_by_label(&totals->gpus.devices), **kept = devices;

	for (const struct entry **each = devices; *each; each++) {
		char *trouble = trouble_of(totals, *each);

		if (trouble)
			*kept++ = *each;
		free(trouble);
	}
	*kept = NULL;
	return devices;
}

static void write_key_figures(struct html_page *page)
{
	const struct tally *devices = &page->totals->gpus.devices;
	double busy = 0, measured = 0, memory = NAN, hottest = NAN;

	for (const struct entry *each = devices->entries; each; each = each->hh.next) {
		busy += fmax(entry_number(each, COL_UTILIZATION), 0);
		measured += !isnan(entry_number(each, COL_UTILIZATION));
		memory = fmax(memory, entry_number(each, COL_MEMORY_USED_BYTES));
		hottest = fmax(hottest, entry_number(each, COL_TEMPERATURE_C));
	}
	html_key_figures(page);
	html_key_figure_as(page, "GPUs", CELL_COUNT, (double)tally_count(devices), NULL);
	html_key_figure_as(page, "Utilisation", CELL_SHARE, measured > 0 ? busy / measured : NAN,
			   "mean of those measured");
	html_key_figure_as(page, "Peak memory", CELL_BYTES, memory, "on one GPU");
	html_key_figure_as(page, "Hottest", CELL_CELSIUS, hottest, NULL);
	html_key_figures_end(page);
}

static bool has_samples(const struct tally *devices)
{
	for (const struct entry *each = devices->entries; each; each = each->hh.next)
		if (strstr(row_text(&each->row, COL_SAMPLED) ?: "", "utilization"))
			return true;
	return false;
}

void html_gpus(struct html_page *page)
{
	const struct gpu_totals *gpus = &page->totals->gpus;

	if (!gpus->devices.entries)
		return;
	html_section(page, "gpus", "GPUs");
	write_key_figures(page);
	html_timeline(page, NODE_GPU, "GPUs over time", tracks, ARRAY_SIZE(tracks));
	html_entries(page, "gpu-health-table", "Health", troubled(page->totals), trouble_columns);
	html_entries(page, "gpu-table", "Devices", tally_by_label(&gpus->devices), device_columns);
	html_note(page,
		  "Utilisation is the share of the time in which some kernel ran, of any process."
		  "%s Utilisation, power and clock are means over time.",
		  has_samples(&gpus->devices)
			  ? " Some GPUs give it only for a short sample of each "
			    "interval, so it is an estimate."
			  : "");
	html_entries(page, "gpu-process-table", "Processes", tally_by_weight(&gpus->processes),
		     process_columns);
}
