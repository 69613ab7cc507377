/* How long heap blocks lived, and when memory was first touched. */
#include "analysis/heap_shapes.h"

#include <stdlib.h>
#include <sys/param.h>

#include "analysis/numa/remote.h"
#include "model/alloc.h"

struct heap_shapes *heap_shapes_new(void)
{
	return alloc_zeroed(1, sizeof(struct heap_shapes));
}

static void merge_span(struct touch_span *into, struct touch_span from)
{
	into->bytes = amount_sum(into->bytes, from.bytes);
	into->remote_bytes = amount_sum(into->remote_bytes, from.remote_bytes);
	into->end_ns = MAX(into->end_ns, from.end_ns);
}

static void add_span(struct heap_shapes *fold, struct touch_span span)
{
	for (; span.end_ns >> fold->shift >= TOUCH_SPANS; fold->shift++) {
		for (size_t i = 1; i < TOUCH_SPANS; i++) {
			merge_span(&fold->touches[i / 2], fold->touches[i]);
			fold->touches[i] = (struct touch_span){ 0 };
		}
	}
	merge_span(&fold->touches[span.end_ns >> fold->shift], span);
}

static void add_touch(struct heap_shapes *fold, const struct row *row, int64_t origin_ns)
{
	struct touch_span span = { .bytes = MAX(0, row_integer(row, COL_BYTES)) };
	int64_t interval_ns = row_integer(row, COL_INTERVAL_NS);

	if (__builtin_sub_overflow(row->timestamp_ns, origin_ns, &span.end_ns) || span.end_ns < 1)
		span.end_ns = 1;
	span.remote_bytes = row_is_remote(row) ? span.bytes : 0;
	add_span(fold, span);
	/* Idle intervals have no rows, so this shows where a pause ended. */
	if (interval_ns > 0)
		add_span(fold, (struct touch_span){ .end_ns = MAX(span.end_ns - interval_ns, 1) });
}

static void add_lifetimes(struct heap_shapes *fold, const struct row *row)
{
	const struct histogram *lifetimes = row_histogram(row, COL_HISTOGRAM);

	if (!lifetimes)
		return;
	for (size_t i = 0; i < BUCKET_COUNT; i++)
		fold->lifetimes.counts[i] =
			amount_sum(fold->lifetimes.counts[i], MIN(lifetimes->counts[i], INT64_MAX));
	fold->lifetimes_estimated |= row_boolean(row, COL_ESTIMATED);
}

static uint64_t added(uint64_t sum, const struct row *row, enum column_id column)
{
	return amount_sum(sum, MAX(0, row_integer(row, column)));
}

static void add_counts(struct heap_totals *counted, const struct row *row)
{
	counted->sites_are_sampled |= kind_counted_as(row) != row->kind;
	if (row->kind == KIND_HEAP)
		counted->samples = added(counted->samples, row, COL_SAMPLES);
	if (kind_counted_as(row) != KIND_HEAP)
		return;
	counted->are_known = true;
	counted->are_estimates |= row_boolean(row, COL_ESTIMATED);
	counted->allocations = added(counted->allocations, row, COL_ALLOCATIONS);
	counted->bytes = added(counted->bytes, row, COL_BYTES);
}

void heap_shapes_add(struct heap_shapes *fold, const struct totals *totals, const struct row *row)
{
	if (row->kind == KIND_HEAP || row->kind == KIND_HEAP_SIZES)
		add_counts(&fold->counted, row);
	if (row->kind == KIND_HEAP)
		add_lifetimes(fold, row);
	else if (row->kind == KIND_FIRST_TOUCH && totals->current)
		add_touch(fold, row, totals->current->parts.origin_ns);
}

void heap_shapes_finish(struct heap_shapes *fold, const struct totals *totals)
{
	(void)fold, (void)totals;
}

void heap_shapes_free(struct heap_shapes *fold)
{
	free(fold);
}
