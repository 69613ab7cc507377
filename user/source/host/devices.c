/* The counters of things that come and go by name: interfaces, disks, mounts. */
#include "source/host/devices.h"

#include <stdlib.h>

#include "model/alloc.h"

struct device *devices_get(struct devices *devices, const char *name)
{
	struct device *device;

	HASH_FIND_STR(devices->table, name, device);
	if (!device) {
		device = alloc_zeroed(1, sizeof(*device));
		device->name = alloc_string(name);
		device->is_new = true;
		HASH_ADD_KEYPTR(hh, devices->table, device->name, strlen(name), device);
	}
	device->listed = true;
	return device;
}

void devices_sweep(struct devices *devices, void (*release)(void *extra))
{
	struct device *device, *next;

	HASH_ITER(hh, devices->table, device, next) {
		if (device->listed) {
			device->listed = device->is_new = false;
			continue;
		}
		HASH_REMOVE(devices->table, device);
		if (release && device->extra)
			release(device->extra);
		free(device->name);
		free(device);
	}
}

void device_identify(struct device *device, uint64_t identity)
{
	for (size_t i = 0; i < DEVICE_COUNTERS && identity != device->identity; i++)
		counter_lose(&device->counters[i]);
	device->identity = identity;
}

bool device_count(struct device *device, const struct quantity *quantities, size_t count,
		  const uint64_t *numbers, struct span span, bool even_idle, struct row *row)
{
	bool known = true, busy = false, was_busy = device->was_busy;

	for (size_t i = 0; i < count; i++) {
		const struct quantity *each = &quantities[i];
		struct counter *counter = &device->counters[i];

		if (counter->time_ns != span.since_ns)
			counter_lose(counter);
		/* Counters are reset together, and one may have passed its old value already. */
		if (counter_to_row(counter, each->shape, numbers[each->index], span.until_ns, row,
				   each->column, each->scale) != COUNTER_ROSE)
			known &= each->shape.bits < 64;
		busy |= row_integer(row, each->column) > 0;
	}
	if (known)
		device->was_busy = busy;
	return known && (busy || was_busy || even_idle);
}
