/* The totals of work that was timed on a device, over all processes, devices and streams. */
#include "analysis/device_work.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#define MOST_KERNELS 4096
#define MOST_COPIES 64

void device_totals_init(struct device_totals *device)
{
	*device = (struct device_totals){
		.kernels = { TALLY_LABELS(COL_CATEGORY, COL_NAME), .limit = MOST_KERNELS },
		.copies = { TALLY_LABELS(COL_CATEGORY, COL_DIRECTION), .limit = MOST_COPIES,
			    .entry_size = sizeof(struct device_copy_total) },
	};
}

void device_totals_clear(struct device_totals *device)
{
	tally_clear(&device->kernels);
	tally_clear(&device->copies);
}

static bool is_of(const struct row *row, const char *category)
{
	return !strcmp(row_text(row, COL_CATEGORY) ?: "", category);
}

void device_totals_add(struct device_totals *device, const struct row *row)
{
	if (row->kind != KIND_DEVICE_WORK)
		return;

	uint64_t time_ns = MAX(row_integer(row, COL_DEVICE_TOTAL_NS), 0);

	if (!is_of(row, "copy") && !is_of(row, "fill")) {
		tally_fold(&device->kernels, row, COL_DEVICE_TOTAL_NS);
		device->kernel_ns = MIN(device->kernel_ns + time_ns, INT64_MAX);
		return;
	}

	struct entry *copy = tally_fold(&device->copies, row, COL_DEVICE_TOTAL_NS);

	if (row_has(row, COL_BYTES))
		((struct device_copy_total *)copy)->sized_ns += (double)time_ns;
}

double device_mean_ns(const struct entry *work)
{
	uint64_t calls = entry_amount(work, COL_CALLS);

	return calls ? (double)entry_amount(work, COL_DEVICE_TOTAL_NS) / (double)calls : NAN;
}

double device_copy_bytes_per_s(const struct entry *copy)
{
	double time_ns = ((const struct device_copy_total *)copy)->sized_ns;

	return time_ns > 0 ? (double)entry_amount(copy, COL_BYTES) * 1e9 / time_ns : NAN;
}

const char *device_kernel_name(const struct entry *kernel)
{
	return row_text(&kernel->row, COL_NAME) ?: "(other)";
}

const char *device_copy_name(const struct entry *copy)
{
	if (is_of(&copy->row, "fill"))
		return "fill";
	return row_text(&copy->row, COL_DIRECTION) ?: "(other)";
}
