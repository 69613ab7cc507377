/* Keeps an account for each traced process, and writes its footprint rows. */
#include "source/heap/heaps.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "model/alloc.h"
#include "source/heap/heap_rows.h"
#include "source/ledger.h"
#include "target/procfs.h"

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
	bool outlives_trace, was_cut;
	UT_hash_handle hh;
};

struct heaps {
	struct trace *trace;
	struct heap *table;
	struct heap_rows *rows;
	struct account_budget budget;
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

static void allocate(struct heaps *heaps, struct heap *heap, const struct heap_record *event)
{
	struct trace *trace = heaps->trace;
	struct allocation allocation = { call_of(heaps, event), event->address, event->bytes,
					 event->previous, (int64_t)event->time_ns };
	struct allocated result = account_allocate(heap->account, &allocation);

	heap_rows_count_allocation(heaps->rows, heap->label, &allocation, &result);
	ledger_count(trace->ledger, heap->process, event->epoch, STEP_ALLOCATIONS, 1);
	ledger_count(trace->ledger, heap->process, event->epoch, STEP_ALLOCATED_BYTES,
		     event->bytes);
	if (result.followed || heaps->was_full)
		return;
	heaps->was_full = true;
	trace_note(
		trace, "heap",
		"the job has more live blocks than --max-blocks %u. Allocations and their bytes "
		"stay exact, but frees, lifetimes and live memory lack the blocks beyond; raise it",
		trace->settings->max_blocks);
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
	else if (event->op == HEAP_RESIZING)
		release = account_resizing(heap->account, tid, event->address);
	else if (event->previous)
		release = account_not_resized(heap->account, tid, event->previous,
					      event->op == HEAP_FREED, time_ns);
	else if (event->op == HEAP_FREED)
		release = account_release(heap->account, event->address, time_ns);
	if (event->op == HEAP_FAILED)
		heap_rows_count_failure(heaps->rows, heap->label, call_of(heaps, event));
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
				   heaps->has_losses || heap->final.incomplete);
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
	if (heaps->has_losses || totals->incomplete)
		row_set_boolean(&row, COL_ESTIMATED, true);
	trace_put_interval(heaps->trace, &row);
}

static void drop(struct heaps *heaps, struct heap *heap)
{
	HASH_REMOVE(heaps->table, heap);
	account_free(heap->account);
	free(heap);
}

void heaps_collect(struct heaps *heaps)
{
	struct heap *heap, *next;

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
