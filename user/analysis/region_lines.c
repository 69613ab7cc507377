/* The few lines, with their threads, that did the most of something to one region. */
#include "analysis/region_lines.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "analysis/measures.h"
#include "analysis/numa/remote.h"
#include "model/alloc.h"

void region_lines_clear(struct region_lines *lines)
{
	for (size_t i = 0; i < lines->count; i++)
		free(lines->items[i].tids);
	free(lines->items);
	*lines = (struct region_lines){ 0 };
}

static void add_thread(struct region_line *line, int64_t tid)
{
	for (size_t i = 0; i < line->thread_count; i++)
		if (line->tids[i] == tid)
			return;
	if (line->thread_count < REGION_THREADS_KEPT)
		*ARRAY_PUSH(line->tids, line->thread_count, line->thread_capacity) = tid;
	else
		line->more_threads = true;
}

/* Stacks whose rows have not come may yet turn out to differ, unless the list is `final`. */
static bool is_same_line(const struct site_ref *a, const struct site_ref *b, bool final)
{
	return a == b ||
	       (site_label(site_of(a)) == site_label(site_of(b)) && (final || site_of(a)));
}

static struct region_line *line_for(struct region_lines *lines, const struct region_line *part,
				    bool final)
{
	struct region_line *smallest = lines->items;

	for (size_t i = 0; i < lines->count; i++) {
		if (is_same_line(lines->items[i].ref, part->ref, final))
			return &lines->items[i];
		if (lines->items[i].amount < smallest->amount)
			smallest = &lines->items[i];
	}
	if (lines->count < REGION_LINES_KEPT)
		smallest = ARRAY_PUSH(lines->items, lines->count, lines->capacity);
	free(smallest->tids);
	*smallest = (struct region_line){ .ref = part->ref };
	return smallest;
}

static void add_part(struct region_lines *lines, const struct region_line *part, bool final)
{
	struct region_line *line = line_for(lines, part, final);

	line->amount = amount_sum(line->amount, part->amount);
	line->remote = amount_sum(line->remote, part->remote);
	line->estimated |= part->estimated;
	line->more_threads |= part->more_threads;
	for (size_t i = 0; i < part->thread_count; i++)
		add_thread(line, part->tids[i]);
}

static void merge(struct region_lines *into, const struct region_lines *from, bool final)
{
	into->amount = amount_sum(into->amount, from->amount);
	into->remote = amount_sum(into->remote, from->remote);
	for (size_t i = 0; i < from->count; i++)
		add_part(into, &from->items[i], final);
}

void region_lines_merge(struct region_lines *into, const struct region_lines *from)
{
	merge(into, from, false);
}

/* Stacks that were added before their rows came may have turned out to be one line. */
static void compact(struct region_lines *lines)
{
	struct region_lines fewer = { 0 };

	merge(&fewer, lines, false);
	region_lines_clear(lines);
	*lines = fewer;
}

void region_lines_add(struct region_lines *lines, struct site_table *sites, const struct row *row,
		      enum column_id column)
{
	uint64_t amount = MAX(0, row_integer(row, column));
	int64_t tid = row_integer(row, COL_TID);
	struct region_line part = {
		.ref = site_table_refer(sites, row),
		.amount = amount,
		.remote = row_is_remote(row) ? amount : 0,
		.estimated = row_boolean(row, COL_SITE_ESTIMATED),
		.tids = &tid,
		.thread_count = row_has(row, COL_TID),
	};

	if (lines->count == REGION_LINES_KEPT)
		compact(lines);
	merge(lines, &(struct region_lines){ &part, 1, 1, part.amount, part.remote }, false);
}

static int compare_amounts(const void *left, const void *right)
{
	const struct region_line *a = left, *b = right;
	int order = amount_order(a->amount, b->amount);

	return order ? order : site_compare(site_of(a->ref), site_of(b->ref));
}

static int compare_remote(const void *left, const void *right)
{
	const struct region_line *a = left, *b = right;
	int order = amount_order(a->remote, b->remote);

	return order ? order : compare_amounts(left, right);
}

struct region_lines region_lines_ranked(const struct region_lines *lines, bool by_remote)
{
	struct region_lines ranked = { 0 };

	merge(&ranked, lines, true);
	if (ranked.count)
		qsort(ranked.items, ranked.count, sizeof(*ranked.items),
		      by_remote ? compare_remote : compare_amounts);
	return ranked;
}

char *region_line_threads(const struct region_line *line)
{
	if (line->thread_count == 1)
		return alloc_printf("thread %" PRId64, line->tids[0]);
	return line->thread_count ? alloc_printf("%s%zu threads", line->more_threads ? "over " : "",
						 line->thread_count)
				  : NULL;
}
