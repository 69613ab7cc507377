/* The few lines, with their threads, that did the most of something to one region. */
#pragma once

#include "analysis/sites.h"

#define REGION_LINES_KEPT 16
#define REGION_THREADS_KEPT 64

struct region_line {
	const struct site_ref *ref; /* one stack of the line; see site_of() */
	uint64_t amount, remote;
	bool estimated;	   /* some of its stacks were inferred */
	bool more_threads; /* than `tids` has */
	int64_t *tids;
	size_t thread_count, thread_capacity;
};

/* Start from zeroes. A full list drops its smallest line, so amounts are then lower bounds. */
struct region_lines {
	struct region_line *items;
	size_t count, capacity;
	uint64_t amount, remote; /* of all lines, kept or not */
};

void region_lines_clear(struct region_lines *lines);

/* Takes a first_touch or access row, whose amount is in `column`. */
void region_lines_add(struct region_lines *lines, struct site_table *sites, const struct row *row,
		      enum column_id column);
void region_lines_merge(struct region_lines *into, const struct region_lines *from);

/* A copy to clear, with one item a label, by amount or by its remote part. */
struct region_lines region_lines_ranked(const struct region_lines *lines, bool by_remote);

/* "thread 12" or "8 threads", to free(); NULL where no row named one. */
char *region_line_threads(const struct region_line *line);
