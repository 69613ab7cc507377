/* Gives runs of touched pages their regions, and sums them into first_touch rows. */
#include "source/memory/touches.h"

#include <stdlib.h>
#include <unistd.h>

#include "model/alloc.h"
#include "model/clock.h"
#include "source/ledger.h"
#include "source/memory/globals.h"
#include "source/overhead/governor.h"
#include "source/sums.h"

#define MAX_UNNAMED (1 << 16)
#define PATIENCE_NS (20 * NS_PER_S)

struct key {
	struct process_label process;
	struct region *region;
	int tid;
	uint32_t site;
	uint16_t cpu_node, page_node;
	uint8_t unit, backing, order, pinned;
};

struct sum {
	uint64_t bytes;
	uint64_t estimated; /* those of them whose stack was not checked */
};

/* Pages of one kind that a mapping call has populated so far. */
struct waiting {
	struct process *process;
	int tid;
	struct journal_entry run;
	uint64_t bytes;
};

/* Pages whose stack is being unwound, or whose region's symbols are being read. */
struct unnamed {
	struct key key; /* without its site; it holds the region */
	uint64_t start, end;
	uint32_t ticket;
	int64_t since_ns;
};

struct touches {
	struct trace *trace;
	struct spaces *spaces;
	struct sums *sums[2]; /* by unit */
	struct waiting *waiting;
	size_t waiting_count, waiting_capacity;
	struct unnamed *unnamed;
	size_t unnamed_count, unnamed_capacity;
	uint64_t page_size;
	bool knows_affinity;
};

_Static_assert(UNIT_FIRST_TOUCH == 0 && UNIT_MAPPED_EXISTING == 1, "they index the sums");

static void fold(void *key, int times)
{
	struct key *folded = key;

	folded->region = NULL;
	if (times > 1)
		folded->tid = 0;
	if (times > 2)
		folded->site = 0;
	if (times > 3)
		folded->process = (struct process_label){ 0 };
}

static void hold(const void *key, bool held)
{
	region_keep(((const struct key *)key)->region, held);
}

static void put(void *context, const void *key_bytes, const void *value_bytes, bool folded)
{
	struct touches *touches = context;
	const struct key *key = key_bytes;
	const struct sum *value = value_bytes;
	struct row row;

	row_init(&row, key->unit == UNIT_FIRST_TOUCH ? KIND_FIRST_TOUCH : KIND_MAPPED_EXISTING);
	row_set_process(&row, key->process);
	if (folded)
		row_set_boolean(&row, COL_OTHER, true);
	if (key->tid)
		row_set_integer(&row, COL_TID, key->tid);
	if (key->region)
		row_set_integer(&row, COL_REGION, spaces_announce(touches->spaces, key->region));
	row_set_integer(&row, COL_CPU_NODE, key->cpu_node);
	row_set_integer(&row, COL_PAGE_NODE, key->page_node);
	row_set_text(&row, COL_BACKING, backing_name(key->backing));
	row_set_integer(&row, COL_PAGE_SIZE, (int64_t)(touches->page_size << key->order));
	if (touches->knows_affinity)
		row_set_boolean(&row, COL_PINNED, key->pinned);
	row_set_site(&row, (struct site_label){ key->site, value->estimated > 0 });
	row_set_integer(&row, COL_BYTES, (int64_t)value->bytes);
	trace_put_interval(touches->trace, &row);
}

static const struct sums_type per_placement = {
	.key_size = sizeof(struct key),
	.value_size = sizeof(struct sum),
	.folds = 4,
	.fold = fold,
	.hold = hold,
	.put = put,
};

static bool is_pending(const struct touches *touches, const struct unnamed *pages)
{
	return globals_are_pending(pages->key.region) ||
	       stacks_is_pending(touches->trace, pages->ticket);
}

static void count_by_name(struct touches *touches, const struct unnamed *pages)
{
	struct site_label site = stacks_site(touches->trace, pages->ticket);
	struct key key = pages->key;

	key.site = site.number;
	for (uint64_t at = pages->start, end; at < pages->end; at = end) {
		end = pages->end;
		key.region = globals_find(pages->key.region, at, &end);

		struct sum *value = sums_value(touches->sums[key.unit], &key);

		value->bytes += end - at;
		value->estimated += site.estimated ? end - at : 0;
	}
}

/* Counts those that are ready, and those that have waited since before `oldest_ns`. */
static void count_named(struct touches *touches, int64_t oldest_ns)
{
	for (size_t i = touches->unnamed_count; i--;) {
		struct unnamed *pages = &touches->unnamed[i];

		if (pages->since_ns >= oldest_ns && is_pending(touches, pages))
			continue;
		count_by_name(touches, pages);
		region_release(pages->key.region);
		*pages = touches->unnamed[--touches->unnamed_count];
	}
}

static void count(struct touches *touches, struct process *process, int tid,
		  const struct journal_entry *run, struct region *region, uint64_t address,
		  uint64_t bytes)
{
	struct key key = {
		.process = trace_label(touches->trace, process),
		.region = region,
		.tid = tid,
		.cpu_node = TOUCH_CPU_NODE(run->small),
		.page_node = TOUCH_PAGE_NODE(run->small),
		.unit = run->unit,
		.backing = TOUCH_BACKING(run->flags),
		.order = TOUCH_ORDER(run->flags),
		.pinned = !!(run->flags & TOUCH_PINNED),
	};

	/* A page that was gone too soon was no file's: the kernel reports those at once. */
	if (key.backing == BACKING_OF_REGION)
		key.backing =
			region && region->backing == BACKING_SHMEM ? BACKING_SHMEM : BACKING_ANON;

	struct unnamed pages = { key, address, address + bytes, TOUCH_TICKET(run->second), 0 };

	if (is_pending(touches, &pages) && touches->unnamed_count < MAX_UNNAMED) {
		region_keep(region, true);
		pages.since_ns = monotonic_ns();
		*ARRAY_PUSH(touches->unnamed, touches->unnamed_count, touches->unnamed_capacity) =
			pages;
	} else {
		count_by_name(touches, &pages);
	}
}

static void wait_for_call(struct touches *touches, struct process *process, int tid,
			  const struct journal_entry *run, uint64_t bytes)
{
	for (size_t i = touches->waiting_count; i--;) {
		struct waiting *alike = &touches->waiting[i];

		if (alike->process == process && alike->tid == tid &&
		    alike->run.unit == run->unit && alike->run.flags == run->flags &&
		    alike->run.small == run->small &&
		    TOUCH_TICKET(alike->run.second) == TOUCH_TICKET(run->second)) {
			alike->bytes += bytes;
			return;
		}
	}
	*ARRAY_PUSH(touches->waiting, touches->waiting_count, touches->waiting_capacity) =
		(struct waiting){ process, tid, *run, bytes };
}

void touches_settle(struct touches *touches, struct process *process, int tid)
{
	for (size_t i = touches->waiting_count; i--;) {
		struct waiting *pages = &touches->waiting[i];
		uint64_t unused;

		if (pages->process != process || (tid && pages->tid != tid))
			continue;

		struct region *region = regions_find_next(
			spaces_regions_at(touches->spaces, process, pages->run.first,
					  pages->run.first + 1),
			pages->run.first,
			spaces_clock(touches->spaces, process, TOUCH_CLOCK(pages->run.second)),
			&unused);

		count(touches, process, pages->tid, &pages->run, region, pages->run.first,
		      pages->bytes);
		*pages = touches->waiting[--touches->waiting_count];
	}
}

void touches_add(struct touches *touches, struct process *process, int tid,
		 const struct journal_entry *run, uint32_t skipped)
{
	struct ledger *ledger = touches->trace->ledger;
	uint64_t bytes = run->count * touches->page_size;
	uint64_t address = run->first + skipped * touches->page_size, run_end = address + bytes,
		 end;
	uint64_t clock = spaces_clock(touches->spaces, process, TOUCH_CLOCK(run->second));
	struct regions *regions = spaces_regions_at(touches->spaces, process, address, run_end);

	governor_charge_events(touches->trace->governor, SOURCE_memory, process, tid,
			       run->count >> TOUCH_ORDER(run->flags));
	if (run->unit == UNIT_FIRST_TOUCH) {
		ledger_count(ledger, process, run->epoch, STEP_FIRST_TOUCH_BYTES, bytes);
		if (TOUCH_CPU_NODE(run->small) != TOUCH_PAGE_NODE(run->small))
			ledger_count(ledger, process, run->epoch, STEP_REMOTE_BYTES, bytes);
	}
	if (!run->first) {
		count(touches, process, tid, run, NULL, 0, bytes);
	} else if (run->flags & TOUCH_IN_CALL) {
		struct region *region = regions_find_next(regions, address, clock, &end);

		if (region)
			count(touches, process, tid, run, region, address, bytes);
		else
			wait_for_call(touches, process, tid, run, bytes);
	} else {
		/* Adjacent pages, and even one huge page, may lie in several regions. */
		for (; address < run_end; address = end) {
			struct region *region = regions_find(regions, address, clock, &end);

			if (!region)
				end = address + touches->page_size;
			end = end < run_end ? end : run_end;
			count(touches, process, tid, run, region, address, end - address);
		}
	}
}

void touches_sweep(struct touches *touches)
{
	count_named(touches, monotonic_ns() - PATIENCE_NS);
}

void touches_finish(struct touches *touches)
{
	int64_t end_ns = monotonic_ns() + PATIENCE_NS;

	for (touches_sweep(touches); touches->unnamed_count && monotonic_ns() < end_ns;
	     touches_sweep(touches))
		sleep_ns(NS_PER_MS);
	count_named(touches, INT64_MAX);
}

void touches_collect(struct touches *touches)
{
	touches_sweep(touches);
	for (size_t unit = 0; unit < ARRAY_SIZE(touches->sums); unit++)
		sums_flush(touches->sums[unit], touches);
}

struct touches *touches_new(struct trace *trace, struct spaces *spaces, bool knows_affinity)
{
	struct touches *touches = alloc_zeroed(1, sizeof(*touches));

	touches->trace = trace;
	touches->spaces = spaces;
	touches->page_size = (uint64_t)getpagesize();
	touches->knows_affinity = knows_affinity;
	for (size_t unit = 0; unit < ARRAY_SIZE(touches->sums); unit++)
		touches->sums[unit] = sums_new(&per_placement, trace->settings->max_keys);
	return touches;
}

void touches_free(struct touches *touches)
{
	if (!touches)
		return;
	for (size_t unit = 0; unit < ARRAY_SIZE(touches->sums); unit++)
		sums_free(touches->sums[unit]);
	for (size_t i = 0; i < touches->unnamed_count; i++)
		region_release(touches->unnamed[i].key.region);
	free(touches->unnamed);
	free(touches->waiting);
	free(touches);
}
