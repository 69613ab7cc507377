/* Sums what the accounts report, and writes the heap, heap_sizes and heap_live rows. */
#include "source/heap/heap_rows.h"

#include <stdlib.h>
#include <sys/param.h>

#include "model/alloc.h"
#include "source/sums.h"

/* A row's rank counts each call as this many bytes, so that neither many nor large ones fold. */
#define CALL_WEIGHT 1024

struct site_key {
	struct process_label process;
	struct allocator_call by;
	uint32_t is_sampled;
	struct lane *lane;
};

struct site_value {
	uint64_t weight;
	uint64_t samples, allocations, bytes, errors, unfollowed, reallocs, chains;
	uint64_t frees, freed_bytes, temporaries, lifetime_ns;
	uint64_t min_bytes, max_bytes, longest_chain, max_ns;
	struct histogram lifetimes;
};

struct size_key {
	struct process_label process;
	uint64_t size_class;
	struct lane *lane;
	int tid;
	uint16_t by_library, estimated;
};

struct amount {
	uint64_t bytes, blocks;
};

struct heap_rows {
	struct trace *trace;
	struct sums *sites, *sizes;
	struct lane *lane;
};

/* One phase of one process's heap_live rows. */
struct moment {
	struct trace *trace;
	struct process_label process;
	struct sums *sums;
	bool is_peak, estimated;
	int64_t time_ns;
};

static void raise_to(uint64_t *most, uint64_t value)
{
	if (value > *most)
		*most = value;
}

static void fold_site(void *key, int fold)
{
	struct site_key *site = key;

	if (fold == 1)
		site->by.tid = 0;
	else if (fold == 2)
		site->by.site = (struct site_label){ 0 };
	else
		site->process = (struct process_label){ 0 };
}

static void merge_sites(void *into, const void *from)
{
	struct site_value *sum = into;
	const struct site_value *part = from;

	if (part->allocations && (!sum->allocations || part->min_bytes < sum->min_bytes))
		sum->min_bytes = part->min_bytes;
	sum->weight += part->weight;
	sum->samples += part->samples;
	sum->allocations += part->allocations;
	sum->bytes += part->bytes;
	sum->errors += part->errors;
	sum->unfollowed += part->unfollowed;
	sum->reallocs += part->reallocs;
	sum->chains += part->chains;
	sum->frees += part->frees;
	sum->freed_bytes += part->freed_bytes;
	sum->temporaries += part->temporaries;
	sum->lifetime_ns += part->lifetime_ns;
	raise_to(&sum->max_bytes, part->max_bytes);
	raise_to(&sum->longest_chain, part->longest_chain);
	raise_to(&sum->max_ns, part->max_ns);
	histogram_merge(&sum->lifetimes, &part->lifetimes);
}

static void begin_row(struct row *row, enum kind_id kind, const struct site_key *key, bool folded)
{
	row_init(row, kind);
	row_set_process(row, key->process);
	if (folded)
		row_set_boolean(row, COL_OTHER, true);
	if (key->by.tid)
		row_set_integer(row, COL_TID, key->by.tid);
	if (kind != KIND_HEAP_SIZES)
		row_set_site(row, key->by.site);
}

static void set_unless_zero(struct row *row, enum column_id column, uint64_t value)
{
	if (value)
		row_set_integer(row, column, (int64_t)value);
}

static void put_site(void *trace, const void *key, const void *value, bool folded)
{
	const struct site_key *site = key;
	const struct site_value *sum = value;
	struct row row;

	begin_row(&row, KIND_HEAP, site, folded);
	if (site->is_sampled) {
		row_set_boolean(&row, COL_ESTIMATED, true);
		row_set_integer(&row, COL_SAMPLES, (int64_t)sum->samples);
	}
	row_set_integer(&row, COL_ALLOCATIONS, (int64_t)sum->allocations);
	row_set_integer(&row, COL_BYTES, (int64_t)sum->bytes);
	if (sum->allocations) {
		row_set_integer(&row, COL_MIN_BYTES, (int64_t)sum->min_bytes);
		row_set_integer(&row, COL_MAX_BYTES, (int64_t)sum->max_bytes);
	}
	row_set_integer(&row, COL_FREES, (int64_t)sum->frees);
	row_set_integer(&row, COL_FREED_BYTES, (int64_t)sum->freed_bytes);
	row_set_integer(&row, COL_TEMPORARIES, (int64_t)sum->temporaries);
	if (histogram_total(&sum->lifetimes)) {
		row_set_integer(&row, COL_LIFETIME_NS, (int64_t)sum->lifetime_ns);
		row_set_integer(&row, COL_MAX_NS, (int64_t)sum->max_ns);
		row_set_histogram(&row, COL_HISTOGRAM, &sum->lifetimes);
	}
	set_unless_zero(&row, COL_REALLOCS, sum->reallocs);
	if (sum->reallocs && !site->is_sampled) {
		row_set_integer(&row, COL_REALLOC_CHAINS, (int64_t)sum->chains);
		row_set_integer(&row, COL_LONGEST_CHAIN, (int64_t)sum->longest_chain);
	}
	set_unless_zero(&row, COL_ERRORS, sum->errors);
	set_unless_zero(&row, COL_UNFOLLOWED, sum->unfollowed);
	lane_put_interval(site->lane, trace, &row);
}

static void fold_size(void *key, int fold)
{
	struct size_key *size = key;

	if (fold == 1)
		size->tid = 0;
	else
		size->process = (struct process_label){ 0 };
}

static void put_size(void *trace, const void *key, const void *value, bool folded)
{
	const struct size_key *size = key;
	const struct amount *sum = value;
	struct row row;

	begin_row(&row, KIND_HEAP_SIZES,
		  &(struct site_key){ .process = size->process, .by.tid = size->tid }, folded);
	if (size->by_library)
		row_set_text(&row, COL_METHOD, "library");
	if (size->estimated)
		row_set_boolean(&row, COL_ESTIMATED, true);
	row_set_integer(&row, COL_SIZE_CLASS_BYTES, (int64_t)size->size_class);
	row_set_integer(&row, COL_ALLOCATIONS, (int64_t)sum->blocks);
	row_set_integer(&row, COL_BYTES, (int64_t)sum->bytes);
	lane_put_interval(size->lane, trace, &row);
}

static void put_live(void *context, const void *key, const void *value, bool folded)
{
	const struct moment *moment = context;
	const struct amount *sum = value;
	struct row row;

	begin_row(&row, KIND_HEAP_LIVE, key, folded);
	row_set_text(&row, COL_PHASE, moment->is_peak ? "peak" : "end");
	row_set_integer(&row, COL_BLOCKS, (int64_t)sum->blocks);
	row_set_integer(&row, COL_BYTES, (int64_t)sum->bytes);
	if (moment->estimated)
		row_set_boolean(&row, COL_ESTIMATED, true);
	trace_put_at(moment->trace, &row, moment->time_ns);
}

static const struct sums_type site_type = {
	sizeof(struct site_key),
	sizeof(struct site_value),
	3,
	fold_site,
	merge_sites,
	NULL,
	put_site,
};
static const struct sums_type size_type = {
	sizeof(struct size_key), sizeof(struct amount), 2, fold_size, NULL, NULL, put_size,
};
static const struct sums_type live_type = {
	sizeof(struct site_key), sizeof(struct amount), 2, fold_site, NULL, NULL, put_live,
};

static struct site_value *count_call(struct heap_rows *rows, struct process_label process,
				     struct allocator_call by, uint64_t bytes, uint64_t weight)
{
	struct site_value *sum =
		sums_value(rows->sites, &(struct site_key){ process, by, weight != 0, rows->lane });

	sum->weight += (CALL_WEIGHT + bytes) * MAX(weight, 1);
	return sum;
}

void heap_rows_use_lane(struct heap_rows *rows, struct lane *lane)
{
	rows->lane = lane;
}

uint64_t heap_size_class(uint64_t bytes)
{
	return bytes ? 1ULL << (63 - __builtin_clzll(bytes)) : 0;
}

static void count_size(struct heap_rows *rows, const struct size_key *size, uint64_t blocks,
		       uint64_t bytes)
{
	struct amount *sum = sums_value(rows->sizes, size);

	sum->blocks += blocks;
	sum->bytes += bytes;
}

void heap_rows_count_sizes(struct heap_rows *rows, struct process_label process,
			   struct sized_blocks sized)
{
	count_size(rows,
		   &(struct size_key){ process, sized.size_class, NULL, sized.tid, true,
				       sized.estimated },
		   sized.blocks, sized.bytes);
}

static struct site_value *count_block(struct heap_rows *rows, struct process_label process,
				      const struct allocation *allocation,
				      const struct allocated *result)
{
	uint64_t bytes = allocation->bytes, blocks = MAX(allocation->weight, 1);

	heap_rows_count_release(rows, process, result->replaced);
	heap_rows_count_release(rows, process, result->displaced);

	struct site_value *sum =
		count_call(rows, process, allocation->by, bytes, allocation->weight);

	if (!sum->allocations || bytes < sum->min_bytes)
		sum->min_bytes = bytes;
	raise_to(&sum->max_bytes, bytes);
	sum->allocations += blocks;
	sum->bytes += blocks * bytes;
	sum->unfollowed += result->followed ? 0 : blocks;
	return sum;
}

void heap_rows_count_allocation(struct heap_rows *rows, struct process_label process,
				const struct allocation *allocation, const struct allocated *result)
{
	struct size_key size = { .process = process,
				 .size_class = heap_size_class(allocation->bytes),
				 .lane = rows->lane };
	struct site_value *sum = count_block(rows, process, allocation, result);

	sum->reallocs += result->resizes > 0;
	sum->chains += result->resizes == 1;
	raise_to(&sum->longest_chain, result->resizes);
	count_size(rows, &size, 1, allocation->bytes);
}

void heap_rows_count_sample(struct heap_rows *rows, struct process_label process,
			    const struct allocation *allocation, const struct allocated *result,
			    bool is_realloc)
{
	struct site_value *sum = count_block(rows, process, allocation, result);

	sum->samples++;
	sum->reallocs += is_realloc ? allocation->weight : 0;
}

void heap_rows_count_failure(struct heap_rows *rows, struct process_label process,
			     struct allocator_call by, bool by_library)
{
	count_call(rows, process, by, 0, by_library)->errors++;
}

void heap_rows_count_release(struct heap_rows *rows, struct process_label process,
			     struct release release)
{
	if (!release.known)
		return;

	struct site_value *sum =
		count_call(rows, process, release.by, release.bytes, release.weight);
	uint64_t blocks = MAX(release.weight, 1);

	sum->frees += blocks;
	sum->freed_bytes += blocks * release.bytes;
	sum->temporaries += release.temporary ? blocks : 0;
	if (release.lifetime_ns < 0)
		return;
	sum->lifetime_ns = MIN(
		sum->lifetime_ns + MIN((uint64_t)release.lifetime_ns, INT64_MAX / blocks) * blocks,
		INT64_MAX);
	raise_to(&sum->max_ns, (uint64_t)release.lifetime_ns);
	histogram_add(&sum->lifetimes, (uint64_t)release.lifetime_ns, blocks);
}

void heap_rows_collect(struct heap_rows *rows)
{
	sums_flush(rows->sites, rows->trace);
	sums_flush(rows->sizes, rows->trace);
}

static void add_holding(void *context, struct allocator_call by, struct holding live,
			struct holding at_peak)
{
	struct moment *moment = context;
	struct holding holding = moment->is_peak ? at_peak : live;

	if (!holding.blocks)
		return;

	struct amount *sum =
		sums_value(moment->sums, &(struct site_key){ moment->process, by, 0, NULL });

	sum->blocks += holding.blocks;
	sum->bytes += holding.bytes;
}

void heap_rows_put_live(struct heap_rows *rows, struct process_label process,
			struct account *account, int64_t end_ns, bool estimated)
{
	struct moment moment = {
		.trace = rows->trace,
		.process = process,
		.sums = sums_new(&live_type, rows->trace->settings->max_keys),
		.estimated = estimated,
	};

	for (int phase = 0; phase < 2; phase++) {
		moment.is_peak = phase == 0;
		moment.time_ns = moment.is_peak ? account_totals(account)->peak_ns : end_ns;
		account_each(account, add_holding, &moment);
		sums_flush(moment.sums, &moment);
	}
	sums_free(moment.sums);
}

struct heap_rows *heap_rows_new(struct trace *trace)
{
	struct heap_rows *rows = alloc_zeroed(1, sizeof(*rows));

	rows->trace = trace;
	rows->sites = sums_new(&site_type, trace->settings->max_keys);
	rows->sizes = sums_new(&size_type, trace->settings->max_keys);
	return rows;
}

void heap_rows_free(struct heap_rows *rows)
{
	sums_free(rows->sites);
	sums_free(rows->sizes);
	free(rows);
}
