/* Keeps an account for each traced process, and writes its footprint rows. */
#include "source/heap/heaps.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "inject/heap/shared.h"
#include "model/alloc.h"
#include "source/ledger.h"
#include "target/procfs.h"

/* No process has more; a job can call the library's functions with any numbers. */
#define MAX_SAMPLE_BYTES (1ULL << 47)

_Static_assert(HEAP_RELEASE_RESIZED == RELEASE_RESIZED && HEAP_RELEASE_UNDONE == RELEASE_UNDONE,
	       "BPF has copies");

/* A thread's latest sampled block that went to realloc, which may yet fail. */
struct resized {
	int tid;
	uint64_t address;
	int64_t time_ns;
	struct release release; /* not yet counted */
	UT_hash_handle hh;
};

struct footprint {
	uint64_t requested, peak;
	uint64_t mapped, resident; /* 0 where unknown */
};

struct heap {
	struct process_label label;
	struct process *process; /* NULL, as is the account, once it has ended */
	struct account *account;
	struct account_totals final;
	struct footprint written;
	struct resized *resized;
	bool outlives_trace, was_cut, is_sampled;
	UT_hash_handle hh;
};

struct heaps {
	struct trace *trace;
	struct heap *table;
	struct heap_rows *rows;
	struct account_budget budget;
	unsigned short chances[3];
	bool was_full, has_losses;
};

/* NULL for a process that is done with. */
static struct heap *heap_of(struct heaps *heaps, struct process *process)
{
	struct heap *heap;

	HASH_FIND(hh, heaps->table, &process->key, sizeof(process->key), heap);
	if (!heap) {
		heap = alloc_zeroed(1, sizeof(*heap));
		heap->label = trace_label(heaps->trace, process);
		heap->process = process;
		heap->account = account_new(&heaps->budget);
		HASH_ADD(hh, heaps->table, label.key, sizeof(heap->label.key), heap);
	}
	heap->is_sampled |= process->heap_is_sampled;
	return heap->account ? heap : NULL;
}

void heaps_begin(struct heaps *heaps, struct process *process)
{
	heap_of(heaps, process);
}

static struct allocator_call call_of(struct heaps *heaps, const struct heap_record *event)
{
	return (struct allocator_call){ (int)event->record.tid,
					stacks_site(heaps->trace, event->ticket) };
}

static void count_in_step(struct heaps *heaps, struct heap *heap, const struct heap_record *event,
			  uint64_t blocks)
{
	struct ledger *ledger = heaps->trace->ledger;

	ledger_count(ledger, heap->process, event->epoch, STEP_ALLOCATIONS, blocks);
	ledger_count(ledger, heap->process, event->epoch, STEP_ALLOCATED_BYTES,
		     blocks * event->bytes);
}

static void note_full(struct heaps *heaps)
{
	if (heaps->was_full)
		return;
	heaps->was_full = true;
	trace_note(
		heaps->trace, "heap",
		"the job has more live blocks than --max-blocks %u. Allocations and their bytes "
		"stay exact, but frees, lifetimes and live memory lack the blocks beyond; raise it",
		heaps->trace->settings->max_blocks);
}

static void allocate(struct heaps *heaps, struct heap *heap, const struct heap_record *event)
{
	struct allocation allocation = {
		.by = call_of(heaps, event),
		.address = event->address,
		.bytes = event->bytes,
		.previous = event->previous,
		.time_ns = (int64_t)event->time_ns,
	};
	struct allocated result = account_allocate(heap->account, &allocation);

	heap_rows_count_allocation(heaps->rows, heap->label, &allocation, &result);
	count_in_step(heaps, heap, event, 1);
	if (!result.followed)
		note_full(heaps);
}

static void take_sample(struct heaps *heaps, struct heap *heap, const struct heap_record *event)
{
	double weight = (double)event->weight / HEAP_WEIGHT_ONE;

	if (!event->address) {
		heap_rows_count_failure(heaps->rows, heap->label, call_of(heaps, event), true);
		return;
	}
	if (weight < 1 || weight > MAX_WEIGHT || weight * (double)event->bytes >= MAX_SAMPLE_BYTES)
		return;

	struct allocation allocation = {
		.by = call_of(heaps, event),
		.address = event->address,
		.bytes = event->bytes,
		.time_ns = (int64_t)event->time_ns,
		.weight = account_round_weight(weight, erand48(heaps->chances)),
		.free_is_unseen = event->flags & SAMPLE_UNFOLLOWED,
	};
	struct allocated result = account_allocate(heap->account, &allocation);

	heap_rows_count_sample(heaps->rows, heap->label, &allocation, &result,
			       event->flags & SAMPLE_RESIZED);
	count_in_step(heaps, heap, event, allocation.weight);
	/* The library's counters know nothing of a window of steps. */
	if (heaps->trace->settings->windowed)
		heap_rows_count_sizes(
			heaps->rows, heap->label,
			(struct sized_blocks){ allocation.by.tid, heap_size_class(event->bytes),
					       allocation.weight, allocation.weight * event->bytes,
					       true });
	if (!result.followed && !allocation.free_is_unseen)
		note_full(heaps);
}

static void forget_resized(struct heap *heap, struct resized *resized)
{
	HASH_REMOVE(heap->resized, resized);
	free(resized);
}

static void settle_resized(struct heaps *heaps, struct heap *heap, struct resized *resized)
{
	heap_rows_use_lane(heaps->rows, NULL);
	heap_rows_count_release(heaps->rows, heap->label, resized->release);
	forget_resized(heap, resized);
}

static void undo_resized(struct heap *heap, struct resized *resized)
{
	struct allocation again = {
		.by = resized->release.by,
		.address = resized->address,
		.bytes = resized->release.bytes,
		.time_ns = resized->time_ns - resized->release.lifetime_ns,
		.weight = resized->release.weight,
	};

	account_allocate(heap->account, &again);
	forget_resized(heap, resized);
}

static void take_release(struct heaps *heaps, struct heap *heap, const struct heap_record *event)
{
	int tid = (int)event->record.tid;
	struct resized *resized;

	HASH_FIND(hh, heap->resized, &tid, sizeof(tid), resized);
	if (event->flags == RELEASE_UNDONE) {
		if (resized && resized->address == event->address)
			undo_resized(heap, resized);
		return;
	}

	struct release release =
		account_release(heap->account, event->address, (int64_t)event->time_ns);

	release.temporary = event->flags == RELEASE_TEMPORARY;
	if (event->flags != RELEASE_RESIZED || !release.known) {
		heap_rows_count_release(heaps->rows, heap->label, release);
		return;
	}
	if (resized)
		settle_resized(heaps, heap, resized);
	resized = alloc_zeroed(1, sizeof(*resized));
	*resized = (struct resized){ .tid = tid,
				     .address = event->address,
				     .time_ns = (int64_t)event->time_ns,
				     .release = release };
	HASH_ADD(hh, heap->resized, tid, sizeof(tid), resized);
}

void heaps_count_sizes(struct heaps *heaps, struct process *process, struct sized_blocks sized)
{
	heap_rows_count_sizes(heaps->rows, trace_label(heaps->trace, process), sized);
}

void heaps_take(struct heaps *heaps, struct process *process, const struct heap_record *event,
		struct lane *lane)
{
	struct heap *heap = heap_of(heaps, process);
	int64_t time_ns = (int64_t)event->time_ns;
	int tid = (int)event->record.tid;
	struct release release = { 0 };

	if (!heap)
		return;
	heap_rows_use_lane(heaps->rows, lane);
	lane_count(lane, AMOUNT_CALLS, event->op == HEAP_ALLOCATED);
	lane_count(lane, AMOUNT_BYTES, event->bytes);
	if (event->op == HEAP_ALLOCATED)
		allocate(heaps, heap, event);
	else if (event->op == HEAP_SAMPLED)
		take_sample(heaps, heap, event);
	else if (event->op == HEAP_RELEASED)
		take_release(heaps, heap, event);
	else if (event->op == HEAP_RESIZING)
		release = account_resizing(heap->account, tid, event->address);
	else if (event->previous)
		release = account_not_resized(heap->account, tid, event->previous,
					      event->op == HEAP_FREED, time_ns);
	else if (event->op == HEAP_FREED)
		release = account_release(heap->account, event->address, time_ns);
	if (event->op == HEAP_FAILED)
		heap_rows_count_failure(heaps->rows, heap->label, call_of(heaps, event), false);
	heap_rows_count_release(heaps->rows, heap->label, release);
}

void heaps_cut(struct heaps *heaps, uint32_t key)
{
	struct heap *heap;

	HASH_FIND(hh, heaps->table, &key, sizeof(key), heap);
	if (!heap || !heap->account)
		return;
	heap->was_cut = true;
	account_lose_track(heap->account);
}

/* A loss is not told by process, so it casts doubt on all. */
static void notice_losses(struct heaps *heaps)
{
	for (int cause = 0; cause < CAUSE_COUNT && !heaps->has_losses; cause++)
		heaps->has_losses = tracker_lost(heaps->trace->tracker, UNIT_ALLOCATIONS, cause) ||
				    tracker_lost(heaps->trace->tracker, UNIT_FREES, cause);
}

void heaps_note_survivors(struct heaps *heaps)
{
	for (struct heap *heap = heaps->table; heap; heap = heap->hh.next)
		heap->outlives_trace = heap->process && !heap->process->ended;
}

void heaps_end_processes(struct heaps *heaps, int64_t until_ns)
{
	notice_losses(heaps);
	for (struct heap *heap = heaps->table; heap; heap = heap->hh.next) {
		if (!heap->process || !heap->process->ended || heap->process->end_ns >= until_ns)
			continue;
		heap->final = *account_totals(heap->account);
		heap_rows_put_live(heaps->rows, heap->label, heap->account, heap->process->end_ns,
				   heaps->has_losses || heap->is_sampled || heap->final.incomplete);
		account_free(heap->account);
		heap->account = NULL;
		heap->process = NULL;
	}
}

static void read_sizes(pid_t thread, struct footprint *footprint)
{
	char text[64] = "", *rest;

	procfs_read_start(text, sizeof(text) - 1, "/proc/%d/statm", thread);
	footprint->mapped = strtoull(text, &rest, 10) * (uint64_t)getpagesize();
	footprint->resident = strtoull(rest, NULL, 10) * (uint64_t)getpagesize();
}

static void put_footprint(struct heaps *heaps, struct heap *heap)
{
	const struct account_totals *totals =
		heap->account ? account_totals(heap->account) : &heap->final;
	struct footprint now = { .requested = totals->live_bytes,
				 .peak = totals->recent_peak_bytes };
	bool runs = heap->process ? !heap->process->ended : heap->outlives_trace;
	struct row row;

	if (runs)
		read_sizes(heap->label.pid, &now);
	if (runs && !now.mapped)
		read_sizes(procfs_other_thread(heap->label.pid), &now);
	if (memcmp(&now, &heap->written, sizeof(now)) == 0)
		return;
	heap->written = now;
	row_init(&row, KIND_FOOTPRINT);
	row_set_process(&row, heap->label);
	if (!heap->was_cut) {
		row_set_integer(&row, COL_REQUESTED_BYTES, (int64_t)now.requested);
		row_set_integer(&row, COL_PEAK_REQUESTED_BYTES, (int64_t)now.peak);
	}
	if (now.mapped) {
		row_set_integer(&row, COL_VIRTUAL_BYTES, (int64_t)now.mapped);
		row_set_integer(&row, COL_RESIDENT_BYTES, (int64_t)now.resident);
	}
	if (heaps->has_losses || heap->is_sampled || totals->incomplete)
		row_set_boolean(&row, COL_ESTIMATED, true);
	trace_put_interval(heaps->trace, &row);
}

static void drop(struct heaps *heaps, struct heap *heap)
{
	while (heap->resized)
		forget_resized(heap, heap->resized);
	HASH_REMOVE(heaps->table, heap);
	account_free(heap->account);
	free(heap);
}

void heaps_collect(struct heaps *heaps)
{
	struct heap *heap, *next;

	for (heap = heaps->table; heap; heap = heap->hh.next)
		while (heap->resized)
			settle_resized(heaps, heap, heap->resized);
	heap_rows_collect(heaps->rows);
	HASH_ITER(hh, heaps->table, heap, next) {
		put_footprint(heaps, heap);
		if (heap->account)
			account_tidy(heap->account);
		else
			drop(heaps, heap);
	}
}

struct heaps *heaps_new(struct trace *trace)
{
	struct heaps *heaps = alloc_zeroed(1, sizeof(*heaps));
	int64_t blocks = trace->settings->max_blocks;

	heaps->trace = trace;
	heaps->rows = heap_rows_new(trace);
	memcpy(heaps->chances, &trace->origin_ns, sizeof(heaps->chances));
	heaps->budget = (struct account_budget){ .left = blocks, .reserve = blocks / 8 };
	return heaps;
}

void heaps_free(struct heaps *heaps)
{
	while (heaps->table)
		drop(heaps, heaps->table);
	heap_rows_free(heaps->rows);
	free(heaps);
}
