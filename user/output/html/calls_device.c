/* The page's device times: kernels and copies. */
#include <math.h>

#include "model/alloc.h"
#include "output/html/calls_sections.h"
#include "output/html/calls_table.h"

static char *kernel_name(const struct totals *totals, const struct entry *kernel)
{
	(void)totals;
	return alloc_string(device_kernel_name(kernel));
}

static char *copy_name(const struct totals *totals, const struct entry *copy)
{
	(void)totals;
	return alloc_string(device_copy_name(copy));
}

static double share(const struct totals *totals, const struct entry *kernel, enum column_id column)
{
	uint64_t all_ns = totals->device.kernel_ns;

	return all_ns ? entry_number(kernel, column) / (double)all_ns : NAN;
}

static double mean(const struct totals *totals, const struct entry *work, enum column_id column)
{
	(void)totals;
	(void)column;
	return device_mean_ns(work);
}

static double rate(const struct totals *totals, const struct entry *copy, enum column_id column)
{
	(void)totals;
	(void)column;
	return device_copy_bytes_per_s(copy);
}

static const struct entry_column kernel_columns[] = {
	{ "Kernel", CELL_CODE, .text = kernel_name },
	{ "Kind", CELL_TEXT, .column = COL_CATEGORY },
	{ "Calls", CELL_COUNT, .column = COL_CALLS },
	{ "Device time", CELL_TIME, .column = COL_DEVICE_TOTAL_NS },
	{ "Share", CELL_SHARE, COL_DEVICE_TOTAL_NS, .has_bar = true, .number = share },
	{ "Mean", CELL_TIME, COL_DEVICE_TOTAL_NS, .number = mean },
	{ "Longest", CELL_TIME, .column = COL_DEVICE_MAX_NS },
	{ 0 },
};

static const struct entry_column copy_columns[] = {
	{ "Direction", CELL_TEXT, .text = copy_name },
	{ "Calls", CELL_COUNT, .column = COL_CALLS },
	{ "Bytes", CELL_BYTES, .column = COL_BYTES },
	{ "Device time", CELL_TIME, COL_DEVICE_TOTAL_NS, .has_bar = true },
	{ "Rate", CELL_BYTE_RATE, COL_BYTES, .number = rate },
	{ "Longest", CELL_TIME, .column = COL_DEVICE_MAX_NS },
	{ 0 },
};

void html_device_work(struct html_page *page)
{
	const struct device_totals *device = &page->totals->device;

	if (!device_totals_exist(device))
		return;
	html_section(page, "device-time", "Device time");
	html_entries(page, "kernel-table", "Kernels", tally_by_weight(&device->kernels),
		     kernel_columns);
	html_entries(page, "device-copy-table", "Copies and fills",
		     tally_by_weight(&device->copies), copy_columns);
	html_note(page, "Times from start to end on the device, summed over all ranks and streams. "
			"A collective's includes its wait for other ranks.");
}
