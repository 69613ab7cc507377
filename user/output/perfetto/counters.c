/* The counter tracks of processes, hosts and their devices. */
#include "output/perfetto/counters.h"

#include <inttypes.h>

#include "analysis/heap_totals.h"
#include "model/alloc.h"

#define PER_SECOND 1e9
#define PERCENT 100
#define MS_PER_SECOND 1e3
#define WHOLE COL_COUNT

enum reading {
	RATE,	 /* of a counter: `scale` times its amount in a ns */
	AVERAGE, /* a gauge that covers the interval */
	SAMPLE,	 /* a gauge that was read at the interval's end */
};

static const struct counter {
	enum kind_id kind;
	enum column_id column;
	enum column_id by; /* the label that each track has a value of, or WHOLE */
	enum reading reading;
	double scale;
	const char *name;
} counters[] = {
	{ KIND_LAUNCH, COL_CALLS, WHOLE, RATE, PER_SECOND, "launches/s" },
	{ KIND_COPY, COL_BYTES, COL_DIRECTION, RATE, PER_SECOND, "copied bytes/s" },
	{ KIND_SYNC, COL_HOST_TOTAL_NS, WHOLE, RATE, MS_PER_SECOND, "ended waits, ms/s" },
	{ KIND_COLLECTIVE, COL_CALLS, WHOLE, RATE, PER_SECOND, "collectives/s" },
	{ KIND_COLLECTIVE, COL_BYTES, WHOLE, RATE, PER_SECOND, "collective bytes/s" },
	{ KIND_DEVICE_WORK, COL_DEVICE_TOTAL_NS, COL_CATEGORY, RATE, MS_PER_SECOND,
	  "device time, ms/s" },
	{ KIND_IOCTL, COL_CALLS, WHOLE, RATE, PER_SECOND, "ioctls/s" },
	{ KIND_RANGE, COL_BUSY_NS, COL_NAME, RATE, MS_PER_SECOND, "ended ranges, ms/s" },
	{ KIND_FIRST_TOUCH, COL_BYTES, COL_PAGE_NODE, RATE, PER_SECOND, "first touch, bytes/s" },
	{ KIND_MAPPING, COL_CALLS, WHOLE, RATE, PER_SECOND, "mapping calls/s" },
	{ KIND_HEAP, COL_ALLOCATIONS, WHOLE, RATE, PER_SECOND, "allocations/s" },
	{ KIND_FOOTPRINT, COL_RESIDENT_BYTES, WHOLE, SAMPLE, 1, "resident bytes" },
	{ KIND_FOOTPRINT, COL_REQUESTED_BYTES, WHOLE, SAMPLE, 1, "heap bytes" },
	{ KIND_GPU, COL_UTILIZATION, COL_DEVICE, SAMPLE, PERCENT, "utilization, %" },
	{ KIND_GPU, COL_TENSOR_ACTIVE, COL_DEVICE, AVERAGE, PERCENT, "tensor cores active, %" },
	{ KIND_GPU, COL_MEMORY_USED_BYTES, COL_DEVICE, SAMPLE, 1, "used bytes" },
	{ KIND_GPU, COL_POWER_W, COL_DEVICE, SAMPLE, 1, "power, W" },
	{ KIND_GPU, COL_TEMPERATURE_C, COL_DEVICE, SAMPLE, 1, "temperature, C" },
	{ KIND_GPU, COL_SM_CLOCK_HZ, COL_DEVICE, SAMPLE, 1e-6, "SM clock, MHz" },
	{ KIND_GPU, COL_PCIE_XMIT_BYTES, COL_DEVICE, RATE, PER_SECOND, "PCIe sent bytes/s" },
	{ KIND_GPU, COL_PCIE_RCV_BYTES, COL_DEVICE, RATE, PER_SECOND, "PCIe received bytes/s" },
	{ KIND_GPU, COL_NVLINK_XMIT_BYTES, COL_DEVICE, RATE, PER_SECOND, "NVLink sent bytes/s" },
	{ KIND_GPU, COL_NVLINK_RCV_BYTES, COL_DEVICE, RATE, PER_SECOND, "NVLink received bytes/s" },
	{ KIND_PORT, COL_XMIT_BYTES, COL_DEVICE, RATE, PER_SECOND, "sent bytes/s" },
	{ KIND_PORT, COL_RCV_BYTES, COL_DEVICE, RATE, PER_SECOND, "received bytes/s" },
	{ KIND_PORT, COL_XMIT_WAIT, COL_DEVICE, RATE, PER_SECOND, "xmit_wait ticks/s" },
	{ KIND_CPU, COL_UTILIZATION, COL_NODE, AVERAGE, PERCENT, "utilization, %" },
	{ KIND_MEMORY, COL_MEMORY_FREE_BYTES, COL_NODE, SAMPLE, 1, "free bytes" },
	{ KIND_PRESSURE, COL_SOME_NS, COL_RESOURCE, RATE, PERCENT, "some task stalled, %" },
	{ KIND_NETWORK, COL_XMIT_BYTES, COL_DEVICE, RATE, PER_SECOND, "sent bytes/s" },
	{ KIND_NETWORK, COL_RCV_BYTES, COL_DEVICE, RATE, PER_SECOND, "received bytes/s" },
	{ KIND_DISK, COL_READ_BYTES, COL_DEVICE, RATE, PER_SECOND, "read bytes/s" },
	{ KIND_DISK, COL_WRITTEN_BYTES, COL_DEVICE, RATE, PER_SECOND, "written bytes/s" },
	{ KIND_NFS, COL_READ_BYTES, COL_MOUNT, RATE, PER_SECOND, "read bytes/s" },
	{ KIND_NFS, COL_WRITTEN_BYTES, COL_MOUNT, RATE, PER_SECOND, "written bytes/s" },
};

static void name_subject(char *subject, size_t size, const struct row *row, enum column_id by)
{
	if (by == WHOLE || !row_has(row, by))
		subject[0] = '\0';
	else if (columns[by].type == TYPE_INTEGER)
		snprintf(subject, size, "node %" PRId64 ": ", row_integer(row, by));
	else if (row_has(row, COL_PORT))
		snprintf(subject, size, "%.400s/%" PRId64 ": ", row_text(row, by),
			 row_integer(row, COL_PORT));
	else
		snprintf(subject, size, "%.400s: ", row_text(row, by));
}

static struct track *counter_track(struct timeline *timeline, const struct counter *counter,
				   const struct row *row)
{
	struct track *group = tracks_child(
		timeline->tracks, place_owner(timeline, row), NULL, TRACK_SLICES, ORDER_COUNTERS,
		"%s", row_has(row, COL_KEY) ? "counters" : kinds[row->kind].name);
	char subject[512], guid[32];

	name_subject(subject, sizeof(subject), row, counter->by);
	/* Switches often share a name. */
	snprintf(guid, sizeof(guid), "%" PRIx64, row_hex(row, COL_GUID));
	return tracks_child(timeline->tracks, group, guid,
			    counter->reading == RATE ? TRACK_RATE : TRACK_GAUGE,
			    (int32_t)(counter - counters), "%s%s", subject, counter->name);
}

static void add_counter(struct timeline *timeline, const struct counter *counter,
			const struct row *row)
{
	int64_t interval_ns = row_integer(row, COL_INTERVAL_NS);
	double value = columns[counter->column].type == TYPE_REAL
			       ? row_real(row, counter->column)
			       : (double)row_integer(row, counter->column);

	if (counter->reading == RATE && (interval_ns <= 0 || value == 0))
		return;

	struct track *track = counter_track(timeline, counter, row);
	int64_t end_ns = place_timestamp(timeline, row);

	if (track && counter->column != COL_RESIDENT_BYTES)
		track->is_estimated |= row_boolean(row, COL_ESTIMATED);
	tracks_value(timeline->tracks, track,
		     counter->reading == SAMPLE ? end_ns
						: place_before(timeline, row, COL_INTERVAL_NS),
		     end_ns,
		     value * counter->scale / (counter->reading == RATE ? (double)interval_ns : 1));
}

void timeline_add_counters(struct timeline *timeline, const struct row *scoped)
{
	for (size_t i = 0; i < ARRAY_SIZE(counters); i++)
		if (counters[i].kind == kind_counted_as(scoped) &&
		    row_has(scoped, counters[i].column))
			add_counter(timeline, &counters[i], scoped);
}
