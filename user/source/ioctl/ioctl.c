/* The ioctl source: calls, errors and latencies per process, device and command. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "bpf/ioctl.h"
#include "bpf/ioctl.skel.h"
#include "model/alloc.h"
#include "source/ioctl/names.h"
#include "source/ledger.h"
#include "source/numa/open_devices.h"
#include "source/overhead/governor.h"
#include "source/source.h"
#include "source/sums.h"
#include "source/timing.h"

#define KERNEL_MINOR_BITS 20
#define NAME_SIZE 128

struct ioctls {
	struct trace *trace;
	struct ioctl_bpf *bpf;
	struct devices *devices;
	struct sums *sums;
};

struct key {
	struct process_label process;
	const struct device *device; /* NULL for other descriptors */
	uint32_t command, detail;
	uint32_t descriptor; /* an enum descriptor_class */
	uint32_t has_detail;
};

struct sum {
	uint64_t calls, errors, interrupted;
	struct timing timing;
};

static void fold(void *key, int times)
{
	struct key *folded = key;

	*folded = (struct key){ .process = times == 1 ? folded->process
						      : (struct process_label){ 0 } };
}

static void merge(void *into, const void *from)
{
	struct sum *sum = into;
	const struct sum *part = from;

	sum->calls += part->calls;
	sum->errors += part->errors;
	sum->interrupted += part->interrupted;
	timing_merge(&sum->timing, &part->timing);
}

/* `name` receives the text that the row borrows. */
static void set_command(struct row *row, const struct key *key, char name[NAME_SIZE])
{
	static const char *const descriptors[] = {
		[DESCRIPTOR_INVALID] = "invalid", [DESCRIPTOR_SOCKET] = "socket",
		[DESCRIPTOR_PIPE] = "pipe",	  [DESCRIPTOR_ANON_INODE] = "anon_inode",
		[DESCRIPTOR_FILE] = "file",
	};
	struct ioctl_detail detail = { key->has_detail, key->detail };

	row_set_hex(row, COL_CMD, key->command);
	row_set_text(row, COL_DEVICE,
		     key->device ? key->device->path : descriptors[key->descriptor]);
	if (key->device && ioctl_name(key->device, key->command, detail, name, NAME_SIZE))
		row_set_text(row, COL_NAME, name);
}

static void put_event(struct trace *trace, const struct key *key, const struct news *news)
{
	int64_t start_ns = (int64_t)news->values->words[0],
		duration_ns = (int64_t)news->entry.second;
	char name[NAME_SIZE];
	struct row row;

	row_init(&row, KIND_EVENT);
	row_set_process(&row, key->process);
	row_set_integer(&row, COL_TID, news->tid);
	row_set_text(&row, COL_CATEGORY, "ioctl");
	set_command(&row, key, name);
	row_set_integer(&row, COL_START_NS, trace_offset_ns(trace, start_ns));
	row_set_integer(&row, COL_DURATION_NS, duration_ns);
	if (name_filter_passes(&trace->settings->filter, row_text(&row, COL_NAME), NULL))
		trace_put_at(trace, &row, start_ns + duration_ns);
}

static void put(void *context, const void *key_bytes, const void *value_bytes, bool folded)
{
	const struct key *key = key_bytes;
	const struct sum *value = value_bytes;
	char name[NAME_SIZE];
	struct row row;

	row_init(&row, KIND_IOCTL);
	row_set_process(&row, key->process);
	if (folded)
		row_set_boolean(&row, COL_OTHER, true);
	else
		set_command(&row, key, name);
	if (key->device)
		row_set_text(&row, COL_DRIVER, key->device->driver);
	row_set_integer(&row, COL_CALLS, (int64_t)value->calls);
	row_set_integer(&row, COL_ERRORS, (int64_t)value->errors);
	row_set_integer(&row, COL_INTERRUPTED, (int64_t)value->interrupted);
	row_set_timing(&row, &value->timing);
	trace_put_interval(context, &row);
}

static const struct sums_type per_command = {
	.key_size = sizeof(struct key),
	.value_size = sizeof(struct sum),
	.folds = 2,
	.fold = fold,
	.merge = merge,
	.put = put,
};

static void on_entry(void *state, const struct news *news)
{
	const struct journal_entry *entry = &news->entry;
	struct process *process = news->process;
	struct ioctls *ioctls = state;
	struct key key = {
		.process = trace_label(ioctls->trace, process),
		.command = (uint32_t)(entry->first >> 32),
		.descriptor = IOCTL_CLASS(entry->flags),
	};

	if (key.descriptor == DESCRIPTOR_CHAR || key.descriptor == DESCRIPTOR_BLOCK)
		key.device = devices_find(ioctls->devices, key.descriptor == DESCRIPTOR_BLOCK,
					  entry->small >> KERNEL_MINOR_BITS,
					  entry->small & ((1U << KERNEL_MINOR_BITS) - 1));
	if (key.device && ioctls->trace->open_devices)
		open_devices_add(ioctls->trace->open_devices, process, key.device);
	if (key.device && key.device->family != FAMILY_UNKNOWN && entry->flags & IOCTL_HAS_DETAIL) {
		key.has_detail = true;
		key.detail = (uint32_t)entry->first;
	}

	struct sum *value = sums_value(ioctls->sums, &key);

	value->calls++;
	value->errors += !!(entry->flags & IOCTL_FAILED);
	value->interrupted += !!(entry->flags & IOCTL_INTERRUPTED);
	timing_add(&value->timing, entry->second);
	ledger_count_ioctl(ioctls->trace->ledger, process, entry->epoch, news->tid, entry->second);
	governor_charge_events(ioctls->trace->governor, SOURCE_ioctl, process, news->tid, 1);
	if (news->value_entries)
		put_event(ioctls->trace, &key, news);
}

static void collect(void *state)
{
	struct ioctls *ioctls = state;

	sums_flush(ioctls->sums, ioctls->trace);
}

static uint64_t missed(void *state)
{
	return programs_missed(((struct ioctls *)state)->bpf->obj);
}

static void stop(void *state)
{
	struct ioctls *ioctls = state;

	ioctl_bpf__destroy(ioctls->bpf);
	sums_free(ioctls->sums);
	devices_free(ioctls->devices);
	free(ioctls);
}

static void *start(struct trace *trace, enum method method, struct source_status *status)
{
	struct ioctl_bpf *bpf = ioctl_bpf__open();

	if (!bpf)
		return NULL;
	bpf->rodata->with_start_times = trace->settings->events;

	int error = tracker_load_source(trace->tracker, bpf->skeleton, method);

	if (error) {
		ioctl_bpf__destroy(bpf);
		errno = -error;
		return NULL;
	}

	struct ioctls *ioctls = alloc_zeroed(1, sizeof(*ioctls));

	ioctls->trace = trace;
	ioctls->bpf = bpf;
	ioctls->devices = devices_new("");
	ioctls->sums = sums_new(&per_command, trace->settings->max_keys);
	ledger_measure(trace->ledger, STEP_IOCTLS);
	*status = (struct source_status){
		method_name(method),
		{ "calls of 32-bit programs", "calls under way at the attach or at the end" },
	};
	return ioctls;
}

const struct source ioctl_source = {
	.name = "ioctl",
	.units = 1 << UNIT_IOCTLS,
	.start = start,
	.entry = on_entry,
	.collect = collect,
	.missed = missed,
	.stop = stop,
};
