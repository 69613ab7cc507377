/* Folds rows into how each process's memory, and each site's, changed over time. */
#include "analysis/memory/memory_trends.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "model/alloc.h"

#define PROCESSES_KEPT 512
#define SITES_KEPT 2048
#define RANGES_KEPT 256
#define SHORT_LIFE_NS 1000000
#define TINY_BLOCK_WEIGHT 256 /* in bytes, for keeping a site */

static void release_process(struct entry *entry)
{
	free(((struct process_trend *)entry)->ranges);
}

struct memory_trends *memory_trends_new(void)
{
	struct memory_trends *fold = alloc_zeroed(1, sizeof(*fold));

	*fold = (struct memory_trends){
		.processes = { TALLY_LABELS(COL_RECORDING, COL_KEY), .limit = PROCESSES_KEPT,
			       .entry_size = sizeof(struct process_trend),
			       .release = release_process },
		.sites = { TALLY_LABELS(COL_RECORDING, COL_KEY, COL_SITE), .limit = SITES_KEPT,
			   .entry_size = sizeof(struct site_trend) },
		.hosts = { TALLY_LABELS(COL_RECORDING), .limit = PROCESSES_KEPT },
	};
	return fold;
}

void memory_trends_free(struct memory_trends *fold)
{
	tally_clear(&fold->processes);
	tally_clear(&fold->sites);
	tally_clear(&fold->hosts);
	free(fold);
}

static double amount(const struct row *row, enum column_id column)
{
	return (double)MAX(row_integer(row, column), 0);
}

static bool says(const struct row *row, enum column_id column, const char *text)
{
	return row_text(row, column) && !strcmp(row_text(row, column), text);
}

static void weigh(struct entry *entry, double bytes)
{
	entry->weight = (uint64_t)fmin((double)entry->weight + bytes, 0x1p63);
}

static struct site_trend *site_of_row(struct memory_trends *fold, const struct row *row)
{
	if (!row_has(row, COL_SITE))
		return NULL;

	struct site_trend *site = (struct site_trend *)tally_get(&fold->sites, row);

	site->site_estimated |= row_boolean(row, COL_SITE_ESTIMATED);
	return site;
}

/* Their gap then counts as reached already, so growth is never overstated. */
static void join_nearest(struct process_trend *process)
{
	struct address_range *ranges = process->ranges;
	size_t best = 1;

	for (size_t i = 2; i < process->range_count; i++)
		if (ranges[i].start - ranges[i - 1].end < ranges[best].start - ranges[best - 1].end)
			best = i;
	ranges[best - 1].end = ranges[best].end;
	memmove(ranges + best, ranges + best + 1,
		(--process->range_count - best) * sizeof(*ranges));
}

/* Returns how many of its bytes are new. */
static uint64_t reach(struct process_trend *process, struct address_range range)
{
	struct address_range *ranges = process->ranges = alloc_grow(
		process->ranges, process->range_count, &process->range_capacity, sizeof(*ranges));
	size_t count = process->range_count, from = 0, to;
	uint64_t known = 0;

	while (from < count && ranges[from].end < range.start)
		from++;
	for (to = from; to < count && ranges[to].start <= range.end; to++) {
		known += ranges[to].end - ranges[to].start;
		range.start = MIN(range.start, ranges[to].start);
		range.end = MAX(range.end, ranges[to].end);
	}
	memmove(ranges + from + 1, ranges + to, (count - to) * sizeof(*ranges));
	ranges[from] = range;
	process->range_count = count + 1 - (to - from);
	if (process->range_count == RANGES_KEPT)
		join_nearest(process);
	return range.end - range.start - known;
}

static void add_region(struct process_trend *process, const struct row *row, uint64_t time_ns)
{
	struct address_range range = { row_hex(row, COL_START), row_hex(row, COL_END) };

	if (range.start < range.end)
		spans_add(&process->reached, time_ns, (double)reach(process, range));
}

static void add_touch(struct process_trend *process, struct site_trend *site, const struct row *row,
		      uint64_t time_ns)
{
	double bytes = amount(row, COL_BYTES);

	spans_add(&process->touched, time_ns, bytes);
	process->touched_bytes += bytes;
	process->pages += bytes / fmax(amount(row, COL_PAGE_SIZE), 4096);
	weigh(&process->entry, bytes);
	if (site) {
		spans_add(&site->touched, time_ns, bytes);
		weigh(&site->entry, bytes);
	}
}

static void add_mapping(struct process_trend *process, const struct row *row, uint64_t time_ns)
{
	double bytes = amount(row, COL_BYTES);
	bool unmaps = says(row, COL_OP, "munmap") || says(row, COL_OP, "shmdt");

	spans_add(&process->mapped, time_ns, unmaps ? -bytes : bytes);
	if (unmaps)
		process->unmapped_bytes += bytes;
	if (says(row, COL_OP, "brk"))
		process->break_bytes += bytes;
}

static void count_for_thread(struct process_trend *process, int64_t tid, double allocations)
{
	for (size_t i = 0; i < TREND_THREADS; i++) {
		if (process->threads[i].tid == tid || !process->threads[i].allocations) {
			process->threads[i].tid = tid;
			process->threads[i].allocations += allocations;
			return;
		}
	}
}

static double short_lived(const struct row *row)
{
	const struct histogram *lifetimes = row_histogram(row, COL_HISTOGRAM);
	size_t limit = bucket_of(SHORT_LIFE_NS);
	double count = 0;

	for (size_t i = 0; lifetimes && i < limit; i++)
		count += (double)lifetimes->counts[i];
	return fmin(fmax(count, amount(row, COL_TEMPORARIES)), amount(row, COL_ALLOCATIONS));
}

static void add_heap(struct process_trend *process, struct site_trend *site, const struct row *row,
		     uint64_t time_ns, double tiny_size)
{
	double count = amount(row, COL_ALLOCATIONS), bytes = amount(row, COL_BYTES);
	double size = count ? bytes / count : 0;
	/* The free of an unfollowed block is never seen. */
	double live =
		fmax(bytes - size * amount(row, COL_UNFOLLOWED), 0) - amount(row, COL_FREED_BYTES);
	bool estimated = row_boolean(row, COL_ESTIMATED);
	double seen = estimated ? fmin(fmax(row_real(row, COL_OBSERVED_SHARE), 0), 1) : 1;

	spans_add(&process->live, time_ns, live);
	spans_add(&process->probed, time_ns, count * seen);
	process->allocations += count;
	process->is_thinned |= estimated;
	process->is_sampled |= row_has(row, COL_SAMPLES);
	count_for_thread(process, row_integer(row, COL_TID), count);
	weigh(&process->entry, bytes);
	if (!site)
		return;

	double tiny = size <= tiny_size ? short_lived(row) : 0;

	spans_add(&site->live, time_ns, live);
	spans_add(&site->tiny, time_ns, tiny);
	site->tiny_bytes += tiny * size;
	site->heap_estimated |= estimated || amount(row, COL_UNFOLLOWED);
	weigh(&site->entry, fmax(live, 0) + tiny * TINY_BLOCK_WEIGHT);
}

static void add_step(struct process_trend *process, const struct row *row)
{
	double steps = row_has(row, COL_STEPS) ? amount(row, COL_STEPS) : 1;
	double start_ns = amount(row, COL_START_NS), duration_ns = amount(row, COL_DURATION_NS);
	uint64_t number = MAX(row_integer(row, COL_STEP), 0);

	if (row_boolean(row, COL_PARTIAL) || !steps)
		return;
	process->first_step_ns =
		process->step_count ? fmin(process->first_step_ns, start_ns) : start_ns;
	process->last_step_ns = fmax(process->last_step_ns, start_ns + duration_ns);
	process->step_count += steps;
	process->step_ns += duration_ns;
	process->step_queued_ns += fmin(amount(row, COL_WAITING_FOR_CPU_NS), duration_ns);
	process->step_allocations += amount(row, COL_ALLOCATIONS);
	spans_add(&process->steps, number, steps);
	spans_raise(&process->step_ends, number, start_ns + duration_ns);
	spans_add(&process->step_touched, number, amount(row, COL_FIRST_TOUCH_BYTES));
}

static void add_host(struct memory_trends *fold, const struct row *row)
{
	struct entry *host = tally_get(&fold->hosts, row);

	if (!row_has(&host->row, COL_AVAILABLE_BYTES) ||
	    row_integer(row, COL_AVAILABLE_BYTES) < row_integer(&host->row, COL_AVAILABLE_BYTES))
		entry_copy(host, row, COL_AVAILABLE_BYTES);
}

static bool is_of_interest(const struct row *row)
{
	switch (row->kind) {
	case KIND_REGION:
	case KIND_FIRST_TOUCH:
		return says(row, COL_BACKING, "anon");
	case KIND_FOOTPRINT:
		return row_has(row, COL_RESIDENT_BYTES);
	default:
		return row->kind == KIND_MAPPING || row->kind == KIND_HEAP ||
		       row->kind == KIND_STEP;
	}
}

void memory_trends_add(struct memory_trends *fold, const struct totals *totals,
		       const struct row *row)
{
	if (row->kind == KIND_MEMORY && !row_has(row, COL_NODE) &&
	    row_has(row, COL_AVAILABLE_BYTES))
		add_host(fold, row);
	if (!totals->current || !is_of_interest(row) || !row_has(row, COL_KEY))
		return;

	struct process_trend *process = (struct process_trend *)tally_get(&fold->processes, row);
	int64_t origin_ns = totals->current->parts.origin_ns;
	uint64_t time_ns =
		row->timestamp_ns > origin_ns ? (uint64_t)row->timestamp_ns - origin_ns : 0;

	entry_copy(&process->entry, row, COL_PID);
	if (row->kind == KIND_STEP) {
		add_step(process, row);
		return;
	}
	spans_raise(&process->ends, time_ns, (double)time_ns);
	if (row_has(row, COL_INTERVAL_NS))
		spans_raise(&process->starts, time_ns,
			    amount(row, COL_INTERVAL_NS) - (double)time_ns);
	if (row->kind == KIND_REGION)
		add_region(process, row, time_ns);
	else if (row->kind == KIND_FIRST_TOUCH)
		add_touch(process, site_of_row(fold, row), row, time_ns);
	else if (row->kind == KIND_MAPPING)
		add_mapping(process, row, time_ns);
	else if (row->kind == KIND_FOOTPRINT)
		spans_raise(&process->resident, time_ns, amount(row, COL_RESIDENT_BYTES));
	else
		add_heap(process, site_of_row(fold, row), row, time_ns,
			 totals->thresholds.values[THRESHOLD_TINY_SIZE]);
}

void memory_trends_finish(struct memory_trends *fold, const struct totals *totals)
{
	(void)fold, (void)totals;
}
