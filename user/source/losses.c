/* Turns the kernel's loss counters into `loss` rows. */
#include "source/losses.h"

#include <unistd.h>

#include "probe/dispatch.h"

static const struct {
	const char *source, *name;
	bool in_pages;
} units[UNIT_COUNT] = {
	[UNIT_FIRST_TOUCH] = { "memory", "first_touch_bytes", true },
	[UNIT_MAPPED_EXISTING] = { "memory", "mapped_existing_bytes", true },
	[UNIT_MAPPINGS] = { "memory", "mappings", false },
	[UNIT_LAYOUT_CHANGES] = { "memory", "layout_changes", false },
	[UNIT_MIGRATED] = { "numa", "migrated_bytes", true },
	[UNIT_POLICY_CHANGES] = { "numa", "policy_changes", false },
	[UNIT_ACCESSES] = { "access", "samples", false },
	[UNIT_IOCTLS] = { "ioctl", "ioctls", false },
	[UNIT_LAUNCHES] = { "calls", "launches", false },
	[UNIT_RANGE_CALLS] = { "calls", "range_calls", false },
	[UNIT_RUNTIME_CALLS] = { "calls", "runtime_calls", false },
	[UNIT_TIMINGS] = { "calls", "timings", false },
	[UNIT_STEPS] = { "calls", "steps", false },
	[UNIT_CPU_SAMPLES] = { "cpu", "samples", false },
	[UNIT_WAITS] = { "cpu", "waits", false },
	[UNIT_ALLOCATIONS] = { "heap", "allocations", false },
	[UNIT_ALLOCATED_BYTES] = { "heap", "allocated_bytes", false },
	[UNIT_FREES] = { "heap", "frees", false },
	[UNIT_HEAP_SAMPLES] = { "heap", "samples", false },
	[UNIT_PROCESSES] = { "target", "processes", false },
	[UNIT_THREADS] = { "target", "threads", false },
};

static const char *const causes[CAUSE_COUNT] = {
	[CAUSE_RING_FULL] = "ring_full",
	[CAUSE_PROCESS_TABLE_FULL] = "process_table_full",
	[CAUSE_NO_MEMORY] = "no_memory",
	[CAUSE_RETURN_UNSEEN] = "return_unseen",
	[CAUSE_MAPPING_CHANGED] = "mapping_changed",
};

struct loss {
	const char *source, *cause, *unit;
	uint64_t so_far;
};

static void put(struct losses *losses, struct trace *trace, struct loss loss, uint64_t *written)
{
	struct row row;

	if (loss.so_far <= *written)
		return;
	row_init(&row, KIND_LOSS);
	row_set_text(&row, COL_SOURCE, loss.source);
	row_set_text(&row, COL_CAUSE, loss.cause);
	row_set_text(&row, COL_UNIT, loss.unit);
	row_set_integer(&row, COL_COUNT_LOST, (int64_t)(loss.so_far - *written));
	trace_put_interval(trace, &row);
	losses->total += loss.so_far - *written;
	*written = loss.so_far;
}

static struct loss missed(const char *source, uint64_t count)
{
	return (struct loss){ source, "recursion", "probe_hits", count };
}

void losses_collect(struct losses *losses, struct source_set *set)
{
	struct trace *trace = set->trace;

	for (int unit = 0; unit < UNIT_COUNT; unit++) {
		uint64_t scale = units[unit].in_pages ? (uint64_t)getpagesize() : 1;

		for (int cause = 0; cause < CAUSE_COUNT; cause++) {
			struct loss loss = { units[unit].source, causes[cause], units[unit].name,
					     scale * tracker_lost(trace->tracker, unit, cause) };

			put(losses, trace, loss, &losses->counted[unit][cause]);
		}
	}
	for (size_t i = 0; i < SOURCE_COUNT; i++) {
		const struct running_source *item = &set->items[i];

		if (!item->state || !item->source->missed)
			continue;

		uint64_t count =
			item->source->missed(item->state) +
			dispatch_missed(tracker_dispatch(trace->tracker), item->source->name);

		put(losses, trace, missed(item->source->name, count), &losses->missed[i]);
	}
	put(losses, trace, missed("target", tracker_missed(trace->tracker)),
	    &losses->missed[SOURCE_COUNT]);
}
