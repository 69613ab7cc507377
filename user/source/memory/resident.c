/*
 * Asks the kernel where the target's pages lie now.
 *
 * Reading numa_maps would hold up the job's mmap calls for 11 ms a GiB. move_pages() takes that
 * lock for 16 pages at a time, and here it is called in short batches with a pause after each.
 */
#include "source/memory/resident.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "model/alloc.h"
#include "model/clock.h"
#include "source/sums.h"
#include "target/threads.h"

#define MAX_PAGES_A_PIECE (1 << 18)
#define MIN_PAGES_A_PIECE 16
#define MAX_PAGES_IN_ALL (1 << 21)
#define BATCH_PAGES 512
#define WORK_NS NS_PER_MS
#define PAUSE_NS (NS_PER_MS / 4)

struct piece {
	uint32_t key;
	struct region *region;
	uint64_t start, pages;
};

struct scan {
	struct trace *trace;
	struct spaces *spaces;
	const char *phase;
	struct piece *pieces;
	size_t count, capacity;
	struct sums *sums;
	uint64_t page_size;
	uint64_t random;
	int64_t paused_ns;
};

struct key {
	struct process_label process;
	struct region *region;
	int64_t node;
};

struct sum {
	uint64_t bytes, sampled;
};

static void fold(void *key, int times)
{
	struct key *folded = key;

	folded->region = NULL;
	if (times > 1)
		folded->process = (struct process_label){ 0 };
}

static void put(void *context, const void *key_bytes, const void *value_bytes, bool folded)
{
	struct scan *scan = context;
	const struct key *key = key_bytes;
	const struct sum *value = value_bytes;
	struct row row;

	row_init(&row, KIND_RESIDENT);
	row_set_process(&row, key->process);
	if (folded)
		row_set_boolean(&row, COL_OTHER, true);
	else
		row_set_integer(&row, COL_REGION, spaces_announce(scan->spaces, key->region));
	row_set_text(&row, COL_PHASE, scan->phase);
	row_set_integer(&row, COL_NODE, key->node);
	row_set_integer(&row, COL_BYTES, (int64_t)value->bytes);
	if (value->sampled)
		row_set_boolean(&row, COL_ESTIMATED, true);
	trace_put_at(scan->trace, &row, scan->trace->interval_end_ns);
}

/* The scan's pieces hold the regions. */
static const struct sums_type per_region = {
	.key_size = sizeof(struct key),
	.value_size = sizeof(struct sum),
	.folds = 2,
	.fold = fold,
	.put = put,
};

static void add_piece(void *context, struct region *region, uint64_t start, uint64_t end)
{
	struct scan *scan = context;
	struct piece *last = scan->count ? &scan->pieces[scan->count - 1] : NULL;
	uint64_t pages = (end - start) / scan->page_size;

	if (last && last->region == region && last->start + last->pages * scan->page_size == start)
		last->pages += pages;
	else
		*ARRAY_PUSH(scan->pieces, scan->count, scan->capacity) =
			(struct piece){ region->key, region_hold(region), start, pages };
}

/* How many pages of each piece can be asked for, so that all together stay within the budget. */
static uint64_t pages_a_piece(const struct scan *scan)
{
	uint64_t limit = MAX_PAGES_A_PIECE;

	for (; limit > MIN_PAGES_A_PIECE; limit /= 2) {
		uint64_t total = 0;

		for (size_t i = 0; i < scan->count; i++)
			total += scan->pieces[i].pages < limit ? scan->pieces[i].pages : limit;
		if (total <= MAX_PAGES_IN_ALL)
			break;
	}
	return limit;
}

static uint64_t next_random(struct scan *scan)
{
	scan->random = scan->random * 6364136223846793005ULL + 1442695040888963407ULL;
	return scan->random >> 24;
}

struct question {
	size_t count;
	void **pages;
	int *nodes;
	long error;
};

/* A thread that has exited has no memory to ask about. */
static bool ask(void *context, pid_t tid)
{
	struct question *question = context;
	bool failed = syscall(SYS_move_pages, tid, question->count, question->pages, NULL,
			      question->nodes, 0) < 0;

	question->error = failed ? -errno : 0;
	return question->error != -EINVAL && question->error != -ESRCH;
}

static void pace(struct scan *scan)
{
	if (monotonic_ns() - scan->paused_ns < WORK_NS)
		return;
	tracker_drain(scan->trace->tracker);
	sleep_ns(PAUSE_NS);
	scan->paused_ns = monotonic_ns();
}

/* Cuts the piece into `strata` equal parts, and lets one page at random stand for each. */
static long scan_piece(struct scan *scan, const struct piece *piece, uint64_t strata)
{
	for (uint64_t first = 0; first < strata; first += BATCH_PAGES) {
		size_t count = strata - first < BATCH_PAGES ? strata - first : BATCH_PAGES;
		struct process *process = tracker_find(scan->trace->tracker, piece->key);
		uint64_t weights[BATCH_PAGES];
		void *pages[BATCH_PAGES];
		int nodes[BATCH_PAGES] = { 0 };

		if (!process || process->ended)
			return 0;
		for (size_t i = 0; i < count; i++) {
			uint64_t low = (first + i) * piece->pages / strata;

			weights[i] = (first + i + 1) * piece->pages / strata - low;
			low += next_random(scan) % weights[i];
			pages[i] = (void *)(uintptr_t)(piece->start + low * scan->page_size);
		}

		struct question question = { count, pages, nodes, 0 };

		if (!threads_try(process->pid, ask, &question) ||
		    process->shared->state != PROCESS_LIVE)
			return 0;
		if (question.error)
			return question.error;
		for (size_t i = 0; i < count; i++) {
			if (nodes[i] < 0)
				continue;

			struct key key = { trace_label(scan->trace, process), piece->region,
					   nodes[i] };
			struct sum *value = sums_value(scan->sums, &key);

			value->bytes += weights[i] * scan->page_size;
			value->sampled += strata < piece->pages;
		}
		pace(scan);
	}
	return 0;
}

void resident_scan(struct trace *trace, struct spaces *spaces, const char *phase)
{
	struct scan scan = {
		.trace = trace,
		.spaces = spaces,
		.phase = phase,
		.sums = sums_new(&per_region, trace->settings->max_keys),
		.page_size = (uint64_t)getpagesize(),
		.paused_ns = monotonic_ns(),
	};
	long failure = 0;

	for (struct process *each = tracker_processes(trace->tracker); each; each = each->hh.next)
		if (!each->ended)
			regions_visit(spaces_regions(spaces, each), add_piece, &scan);

	uint64_t limit = pages_a_piece(&scan);

	for (size_t i = 0; i < scan.count; i++) {
		const struct piece *piece = &scan.pieces[i];
		long error = scan_piece(&scan, piece, piece->pages < limit ? piece->pages : limit);

		failure = error ? error : failure;
	}
	if (failure)
		trace_note(trace, "memory",
			   "resident memory at the %s is incomplete (move_pages: %s); it needs a "
			   "kernel "
			   "with NUMA, and CAP_SYS_PTRACE",
			   phase, strerror((int)-failure));
	sums_flush(scan.sums, &scan);
	sums_free(scan.sums);
	for (size_t i = 0; i < scan.count; i++)
		region_release(scan.pieces[i].region);
	free(scan.pieces);
}
