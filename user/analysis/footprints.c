/* Each process's requested, virtual and resident memory over time, in a fixed number of spans. */
#include "analysis/footprints.h"

#include <sys/param.h>

#define PROCESS_LIMIT 2048

const enum column_id footprint_columns[FOOTPRINT_GAUGES] = {
	COL_REQUESTED_BYTES,
	COL_RESIDENT_BYTES,
	COL_VIRTUAL_BYTES,
};

void footprints_init(struct tally *footprints)
{
	*footprints = (struct tally){ TALLY_LABELS(COL_RECORDING, COL_KEY), .limit = PROCESS_LIMIT,
				      .entry_size = sizeof(struct footprint_total) };
}

static void merge_span(struct footprint_span *into, const struct footprint_span *from)
{
	for (enum footprint_gauge gauge = 0; gauge < FOOTPRINT_GAUGES; gauge++) {
		into->bytes[gauge] = MAX(into->bytes[gauge], from->bytes[gauge]);
		into->known[gauge] |= from->known[gauge];
	}
	if (from->end_ns && (!into->end_ns || from->start_ns < into->start_ns))
		into->start_ns = from->start_ns;
	if (from->end_ns >= into->end_ns)
		memcpy(into->last, from->last, sizeof(into->last));
	into->estimated |= from->estimated;
	into->end_ns = MAX(into->end_ns, from->end_ns);
}

static void double_spans(struct footprint_total *total)
{
	for (size_t i = 1; i < FOOTPRINT_SPANS; i++) {
		merge_span(&total->spans[i / 2], &total->spans[i]);
		total->spans[i] = (struct footprint_span){ 0 };
	}
	total->shift++;
}

void footprints_add(struct tally *footprints, const struct row *row, int64_t origin_ns)
{
	struct footprint_total *total = (struct footprint_total *)tally_get(footprints, row);
	struct footprint_span span = { .estimated = row_boolean(row, COL_ESTIMATED) };

	if (__builtin_sub_overflow(row->timestamp_ns, origin_ns, &span.end_ns) || span.end_ns < 1)
		span.end_ns = 1;
	span.start_ns = span.end_ns - MIN(span.end_ns, MAX(0, row_integer(row, COL_INTERVAL_NS)));
	for (enum footprint_gauge gauge = 0; gauge < FOOTPRINT_GAUGES; gauge++) {
		span.known[gauge] = row_has(row, footprint_columns[gauge]);
		span.bytes[gauge] = MAX(0, row_integer(row, footprint_columns[gauge]));
		span.last[gauge] = span.known[gauge] ? (int64_t)span.bytes[gauge] : -1;
	}
	if (row_integer(row, COL_PEAK_REQUESTED_BYTES) > (int64_t)span.bytes[FOOTPRINT_REQUESTED]) {
		span.known[FOOTPRINT_REQUESTED] = true;
		span.bytes[FOOTPRINT_REQUESTED] = row_integer(row, COL_PEAK_REQUESTED_BYTES);
	}
	while (span.end_ns >> total->shift >= FOOTPRINT_SPANS)
		double_spans(total);
	merge_span(&total->spans[span.end_ns >> total->shift], &span);
	merge_span(&total->whole, &span);
	entry_copy(&total->entry, row, COL_PID);
	total->entry.weight = total->whole.bytes[FOOTPRINT_REQUESTED];
}

size_t footprint_series(const struct footprint_total *total, struct footprint_span *spans,
			size_t limit)
{
	size_t used = 0, seen = 0;

	for (size_t i = 0; i < FOOTPRINT_SPANS; i++)
		used += total->spans[i].end_ns > 0;

	size_t count = MIN(used, limit);

	memset(spans, 0, count * sizeof(*spans));
	for (size_t i = 0; count && i < FOOTPRINT_SPANS; i++)
		if (total->spans[i].end_ns)
			merge_span(&spans[seen++ * count / used], &total->spans[i]);
	return count;
}
