/* The latest readings of GPUs and ports, for the live picture. */
#include "analysis/live_devices.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#include "model/alloc.h"
#include "model/clock.h"
#include "model/table.h"

#define MAX_DEVICES 65536
/* In intervals without a row. Devices are read off the loop, so one may be missed. */
#define STALE_AFTER 2
#define FORGOTTEN_AFTER 60

struct device_key {
	uint64_t table, guid;
	char name[LIVE_TEXT_BYTES];
};

struct live_device {
	struct device_key key;
	struct live_item item;
	int64_t seen_ns, interval_ns;
	UT_hash_handle hh;
};

static const enum column_id error_columns[] = {
	COL_ECC_UNCORRECTED, COL_XID_ERRORS,	    COL_SYMBOL_ERRORS,	 COL_RCV_ERRORS,
	COL_XMIT_DISCARDS,   COL_LINK_DOWNED,	    COL_LINK_RECOVERIES, COL_LINK_INTEGRITY_ERRORS,
	COL_BUFFER_OVERRUNS, COL_RCV_REMOTE_ERRORS,
};

static double value_of(const struct row *row, enum column_id column)
{
	if (!row_has(row, column))
		return NAN;
	return columns[column].type == TYPE_REAL ? row_real(row, column)
						 : (double)row_integer(row, column);
}

static double rate_of(const struct row *row, enum column_id column)
{
	double interval_ns = value_of(row, COL_INTERVAL_NS);

	return interval_ns > 0 ? value_of(row, column) * NS_PER_S / interval_ns : NAN;
}

static void read_gpu(struct live_item *item, const struct row *row)
{
	const char *state = row_text(row, COL_STATE), *sampled = row_text(row, COL_SAMPLED);
	const char *reasons = row_text(row, COL_THROTTLE_REASONS);

	live_item_set_text(item, LIVE_DETAIL, row_text(row, COL_NAME));
	if (state)
		live_item_set_text(item, LIVE_STATE, state);
	else if (reasons)
		live_item_set_text(item, LIVE_STATE, *reasons ? reasons : "ok");
	item->is_troubled = state;
	item->values[LIVE_MEMORY_USED] = value_of(row, COL_MEMORY_USED_BYTES);
	item->values[LIVE_MEMORY_TOTAL] = value_of(row, COL_MEMORY_TOTAL_BYTES);
	item->values[LIVE_POWER] = value_of(row, COL_POWER_W);
	item->values[LIVE_TEMPERATURE] = value_of(row, COL_TEMPERATURE_C);
	item->values[LIVE_CLOCK] = value_of(row, COL_SM_CLOCK_HZ);
	item->values[LIVE_XMIT_RATE] = rate_of(row, COL_PCIE_XMIT_BYTES);
	item->values[LIVE_RCV_RATE] = rate_of(row, COL_PCIE_RCV_BYTES);
	if (sampled && strstr(sampled, "pcie"))
		item->marks[LIVE_XMIT_RATE] = item->marks[LIVE_RCV_RATE] = '~';
}

static void read_port(struct live_item *item, const struct row *row)
{
	const char *state = row_text(row, COL_STATE);

	live_item_set_text(item, LIVE_DETAIL, row_text(row, COL_PEER_DEVICE));
	live_item_set_text(item, LIVE_STATE, state);
	item->is_troubled = state && strcmp(state, "hung") == 0;
	item->values[LIVE_LINK_RATE] = value_of(row, COL_LINK_BYTES_PER_S);
	item->values[LIVE_XMIT_RATE] = rate_of(row, COL_XMIT_BYTES);
	item->values[LIVE_RCV_RATE] = rate_of(row, COL_RCV_BYTES);
	item->values[LIVE_WAIT_RATE] = rate_of(row, COL_XMIT_WAIT);
}

static struct device_key key_of(const struct row *row)
{
	struct device_key key = { .table = row->kind == KIND_GPU ? LIVE_GPUS : LIVE_PORTS };
	const char *name = row_has(row, COL_DEVICE) ? row_text(row, COL_DEVICE) : "";

	if (row->kind == KIND_GPU)
		snprintf(key.name, sizeof(key.name), "%s", name);
	else
		snprintf(key.name, sizeof(key.name), "%.64s/%" PRId64, name,
			 row_integer(row, COL_PORT));
	/* Switches often share a description. */
	if (row_has(row, COL_NODE_TYPE))
		key.guid = row_hex(row, COL_GUID);
	return key;
}

static void forget(struct live_device **devices, struct live_device *device)
{
	HASH_REMOVE(*devices, device);
	free(device);
}

void live_devices_add(struct live_device **devices, const struct row *row)
{
	struct device_key key = key_of(row);
	struct live_device *device;

	HASH_FIND(hh, *devices, &key, sizeof(key), device);
	if (!device) {
		if (HASH_COUNT(*devices) >= MAX_DEVICES)
			return;
		device = alloc_zeroed(1, sizeof(*device));
		device->key = key;
		live_item_clear(&device->item);
		HASH_ADD(hh, *devices, key, sizeof(key), device);
	}

	struct live_item *item = &device->item;
	double errors = item->values[LIVE_ERRORS];

	live_item_clear(item);
	live_item_set_text(item, LIVE_NAME, key.name);
	(row->kind == KIND_GPU ? read_gpu : read_port)(item, row);
	for (size_t i = 0; i < ARRAY_SIZE(error_columns); i++)
		if (row_has(row, error_columns[i]))
			errors = fmax(errors, 0) + value_of(row, error_columns[i]);
	item->values[LIVE_ERRORS] = errors;
	item->values[LIVE_UTILIZATION] = value_of(row, COL_UTILIZATION);
	item->is_troubled |= errors > 0;
	device->seen_ns = row->timestamp_ns;
	device->interval_ns = row_integer(row, COL_INTERVAL_NS);
}

void live_devices_turn(struct live_device **devices, struct live_picture *picture)
{
	struct live_device *device, *next;

	HASH_ITER(hh, *devices, device, next) {
		struct live_table *table = &picture->tables[device->key.table];
		int64_t missed = (picture->time_ns - device->seen_ns) /
				 MAX(device->interval_ns, picture->interval_ns);
		struct live_item *item = ARRAY_PUSH(table->items, table->count, table->capacity);

		*item = device->item;
		if (missed >= STALE_AFTER) {
			live_item_clear(item);
			live_item_set_text(item, LIVE_NAME, device->key.name);
			item->values[LIVE_ERRORS] = device->item.values[LIVE_ERRORS];
		}
		if (missed >= FORGOTTEN_AFTER || !strcmp(item->texts[LIVE_STATE], "gone"))
			forget(devices, device);
	}
}

void live_devices_clear(struct live_device **devices)
{
	while (*devices)
		forget(devices, *devices);
}
