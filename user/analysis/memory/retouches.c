/* The memory that a process must have returned: more was first touched than its addresses hold. */
#include "analysis/memory/retouches.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "analysis/memory/course.h"
#include "model/alloc.h"

struct piece {
	const struct region_total *region;
	const struct site *site;
	uint64_t start, end;
	double touched;
	double again; /* its share of what was touched anew at these addresses */
};

static bool says(const struct entry *entry, enum column_id column, const char *text)
{
	return row_text(&entry->row, column) && !strcmp(row_text(&entry->row, column), text);
}

static int compare_starts(const void *left, const void *right)
{
	const struct piece *a = left, *b = right;

	return (a->start > b->start) - (a->start < b->start);
}

static int compare_labels(const void *left, const void *right)
{
	const struct piece *a = left, *b = right;

	return site_frame_compare(site_label(a->site), site_label(b->site));
}

static struct piece *list_pieces(const struct totals *totals, const struct process_trend *process,
				 size_t *count)
{
	struct piece *pieces = NULL;
	size_t capacity = 0;

	for (const struct entry *entry = totals->placement.regions.entries; entry;
	     entry = entry->hh.next) {
		const struct region_total *region = (const struct region_total *)entry;
		uint64_t start = row_hex(&entry->row, COL_START);
		uint64_t end = MAX(row_hex(&entry->row, COL_END), start + region->longest);
		double touched = (double)entry_amount(entry, COL_FIRST_TOUCH_BYTES);

		if (touched && start < end && is_of_process(entry, process) &&
		    says(entry, COL_BACKING, "anon"))
			*ARRAY_PUSH(pieces, *count, capacity) = (struct piece){
				region,	 site_table_find(totals->sites, &entry->row),
				start,	 end,
				touched, 0
			};
	}
	return pieces;
}

static void add_overlapping(struct retouches *found, struct piece *pieces, size_t count,
			    double touched, double length)
{
	if (touched <= length)
		return;
	found->bytes += touched - length;
	found->extent += length;
	for (struct piece *piece = pieces; piece < pieces + count; piece++) {
		piece->again = (touched - length) * piece->touched / touched;
		if (says(&piece->region->entry, COL_NAME, "[heap]"))
			found->heap_bytes += piece->again;
		else
			found->largest = fmax(found->largest, (double)(piece->end - piece->start));
		/* Memory that was touched about once would only bring in the lines of the start. */
		if (touched >= 1.5 * length)
			region_lines_merge(&found->touches, &piece->region->touches);
	}
}

static void find_allocator(struct retouches *found, struct piece *pieces, size_t count)
{
	double most = 0, sum = 0;
	bool estimated = false;

	qsort(pieces, count, sizeof(*pieces), compare_labels);
	for (size_t i = 0; i < count; i++) {
		if (i && site_label(pieces[i].site) != site_label(pieces[i - 1].site)) {
			sum = 0;
			estimated = false;
		}
		sum += pieces[i].again;
		estimated |= row_boolean(&pieces[i].region->entry.row, COL_SITE_ESTIMATED);
		if (sum > most) {
			most = sum;
			found->allocator = pieces[i].site;
			found->allocator_estimated = estimated;
		}
	}
}

struct retouches retouches_of(const struct totals *totals, const struct process_trend *process)
{
	struct retouches found = { 0 };
	size_t count = 0;
	struct piece *pieces = list_pieces(totals, process, &count);
	double placed = 0;

	if (!pieces)
		return found;
	qsort(pieces, count, sizeof(*pieces), compare_starts);
	for (size_t first = 0, next; first < count; first = next) {
		uint64_t end = pieces[first].end;
		double touched = 0;

		for (next = first; next < count && pieces[next].start < end; next++) {
			end = MAX(end, pieces[next].end);
			touched += pieces[next].touched;
		}
		add_overlapping(&found, pieces + first, next - first, touched,
				(double)(end - pieces[first].start));
		placed += touched;
	}
	find_allocator(&found, pieces, count);
	free(pieces);

	/* Beyond --max-keys, rows lose their region. Those are taken to be like the others. */
	double unplaced = fmax(process->touched_bytes - placed, 0) * found.bytes / placed;
	double returned = process->unmapped_bytes + process->break_bytes / 2;

	found.bytes += fmin(unplaced, fmax(returned - found.bytes, 0));
	return found;
}
