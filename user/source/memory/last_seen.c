/* Samples where large regions lie, for those that will be gone before the trace's end. */
#include "source/memory/last_seen.h"

#include <stdlib.h>

#include "model/alloc.h"
#include "model/clock.h"
#include "model/table.h"
#include "source/memory/survey.h"

#define MIN_BYTES (4 << 20)
#define MAX_REGIONS 1024
#define PAGES_A_PIECE 512
#define PAGES_IN_ALL (1 << 14)
#define SPACING_NS (NS_PER_S * 9 / 10) /* sweeps a second apart all qualify */

struct share {
	int node;
	uint64_t bytes;
};

struct sample {
	struct share *shares;
	size_t count, capacity;
	int64_t time_ns;
	uint64_t clock; /* the layout clock at its end */
};

struct watched {
	struct region *region;
	/* News of an munmap that raced with a sample comes later, so a sample waits for the next.
	 */
	struct sample trusted, fresh;
	bool present;
	UT_hash_handle hh;
};

struct last_seen {
	struct trace *trace;
	struct spaces *spaces;
	struct watched *table;
	int64_t sampled_ns;
};

static struct watched *find(const struct last_seen *last_seen, const struct region *region)
{
	struct watched *watched;

	HASH_FIND_PTR(last_seen->table, &region, watched);
	return watched;
}

static void settle(struct watched *watched)
{
	struct sample unused = watched->fresh;

	if (watched->fresh.count && watched->region->first_cut > watched->fresh.clock) {
		unused = watched->trusted;
		watched->trusted = watched->fresh;
	}
	free(unused.shares);
	watched->fresh = (struct sample){ 0 };
	watched->region->first_cut = UINT64_MAX;
}

static bool notice(void *context, struct region *region)
{
	struct watched *watched = find(context, region);

	if (watched)
		watched->present = true;
	return false;
}

static bool watch(void *context, struct region *region)
{
	struct last_seen *last_seen = context;

	if (region->end - region->start < MIN_BYTES)
		return false;

	struct watched *watched = find(last_seen, region);

	if (!watched && HASH_COUNT(last_seen->table) < MAX_REGIONS) {
		watched = alloc_zeroed(1, sizeof(*watched));
		watched->region = region_hold(region);
		region->first_cut = UINT64_MAX;
		HASH_ADD_PTR(last_seen->table, region, watched);
	}
	if (watched)
		watched->present = true;
	return watched;
}

static void add(void *context, const struct surveyed *pages)
{
	struct last_seen *last_seen = context;
	struct sample *sample = &find(last_seen, pages->region)->fresh;
	size_t i = 0;

	while (i < sample->count && sample->shares[i].node != pages->node)
		i++;
	if (i == sample->count)
		*ARRAY_PUSH(sample->shares, sample->count, sample->capacity) =
			(struct share){ .node = pages->node };
	sample->shares[i].bytes += pages->bytes;
	sample->time_ns = last_seen->sampled_ns;
	sample->clock = pages->process->shared->layout;
	trace_label(last_seen->trace, pages->process);
}

static void look(struct last_seen *last_seen, bool (*wants)(void *context, struct region *region))
{
	tracker_drain(last_seen->trace->tracker);
	for (struct watched *each = last_seen->table; each; each = each->hh.next) {
		settle(each);
		each->present = false;
	}
	survey_run(last_seen->trace, last_seen->spaces,
		   (struct survey_plan){ PAGES_A_PIECE, PAGES_IN_ALL, last_seen, wants, add });
}

void last_seen_sample(struct last_seen *last_seen)
{
	int64_t now = monotonic_ns();

	if (last_seen->trace->target->mode == TARGET_ALL ||
	    now - last_seen->sampled_ns < SPACING_NS)
		return;
	last_seen->sampled_ns = now;
	look(last_seen, watch);
}

void last_seen_finish(struct last_seen *last_seen)
{
	if (last_seen->table)
		look(last_seen, notice);
}

static void put(struct last_seen *last_seen, struct region *region, const struct sample *sample)
{
	struct trace *trace = last_seen->trace;

	for (size_t i = 0; i < sample->count; i++) {
		struct row row;

		row_init(&row, KIND_RESIDENT);
		row_set_process(&row, (struct process_label){ region->key, region->pid });
		row_set_integer(&row, COL_REGION, spaces_announce(last_seen->spaces, region));
		row_set_text(&row, COL_PHASE, "last");
		row_set_integer(&row, COL_START_NS, trace_offset_ns(trace, sample->time_ns));
		row_set_integer(&row, COL_NODE, sample->shares[i].node);
		row_set_integer(&row, COL_BYTES, (int64_t)sample->shares[i].bytes);
		row_set_boolean(&row, COL_ESTIMATED, true);
		trace_put_at(trace, &row, trace->interval_end_ns);
	}
}

static void forget(struct last_seen *last_seen, struct watched *watched)
{
	HASH_REMOVE(last_seen->table, watched);
	region_release(watched->region);
	free(watched->trusted.shares);
	free(watched->fresh.shares);
	free(watched);
}

void last_seen_collect(struct last_seen *last_seen)
{
	struct watched *each, *next;

	HASH_ITER(hh, last_seen->table, each, next) {
		if (each->present)
			continue;
		put(last_seen, each->region, &each->trusted);
		forget(last_seen, each);
	}
}

struct last_seen *last_seen_new(struct trace *trace, struct spaces *spaces)
{
	struct last_seen *last_seen = alloc_zeroed(1, sizeof(*last_seen));

	last_seen->trace = trace;
	last_seen->spaces = spaces;
	return last_seen;
}

void last_seen_free(struct last_seen *last_seen)
{
	while (last_seen->table)
		forget(last_seen, last_seen->table);
	free(last_seen);
}
