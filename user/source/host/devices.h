/* The counters of things that come and go by name: interfaces, disks, mounts. */
#pragma once

#include "model/table.h"
#include "source/host/part.h"
#include "source/node/counter.h"

#define DEVICE_COUNTERS 8

/* One of a device's numbers, and the column that takes its increase. */
struct quantity {
	enum column_id column;
	size_t index;
	uint64_t scale;
	struct counter_shape shape;
};

/* No device moves a petabyte a second. */
#define COUNTER_WIDE                              \
	{                                         \
		.bits = 64, .most_a_second = 1e15 \
	}

struct device {
	char *name;
	bool is_new; /* in this reading */
	uint64_t identity;
	int sort;    /* its part's verdict on it */
	void *extra; /* likewise its part's */
	struct counter counters[DEVICE_COUNTERS];
	bool was_busy, listed;
	UT_hash_handle hh;
};

struct devices {
	struct device *table;
	struct span span;
};

struct device *devices_get(struct devices *devices, const char *name);

/* Ends a reading: forgets those that it did not get. `release`, for `extra`, may be NULL. */
void devices_sweep(struct devices *devices, void (*release)(void *extra));

/* Another device under the same name starts anew. */
void device_identify(struct device *device, uint64_t identity);

/*
 * Sets the increases, and returns whether the row is due: they are known, and the device is busy,
 * has just fallen idle, or is to be shown in any case.
 */
bool device_count(struct device *device, const struct quantity *quantities, size_t count,
		  const uint64_t *numbers, struct span span, bool even_idle, struct row *row);
