/* The totals of work that was timed on a device, over all processes, devices and streams. */
#pragma once

#include "analysis/tally.h"

struct device_copy_total {
	struct entry entry;
	double sized_ns; /* the device time of the rows that had bytes */
};

/* Each is weighed by its device time. */
struct device_totals {
	struct tally kernels; /* category, name: calls, device times; collectives' are among them */
	struct tally copies;  /* category, direction: struct device_copy_total; fills likewise */
	uint64_t kernel_ns;   /* of all kernels, even those that the table has dropped */
};

void device_totals_init(struct device_totals *device);
void device_totals_clear(struct device_totals *device);
void device_totals_add(struct device_totals *device, const struct row *row);

static inline bool device_totals_exist(const struct device_totals *device)
{
	return device->kernels.entries || device->copies.entries;
}

/* These give NAN where it is unknown. */
double device_mean_ns(const struct entry *work);
double device_copy_bytes_per_s(const struct entry *copy);

const char *device_kernel_name(const struct entry *kernel);
const char *device_copy_name(const struct entry *copy);
