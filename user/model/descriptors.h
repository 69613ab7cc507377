/*
 * Remembers the rows that others refer to, such as processes and sites, and repeats each in a later
 * file ahead of the first row that needs it there. Memory is bounded: the least used are forgotten.
 */
#pragma once

#include "model/row.h"

struct descriptors;

/* Takes a line without its newline, and returns whether it was written. */
struct line_sink {
	bool (*put)(void *context, const char *line);
	void *context;
};

/* `budget` is the bytes to spend on each kind. */
struct descriptors *descriptors_new(size_t budget);
void descriptors_free(struct descriptors *descriptors);

/* `row` as it is repeated, to free(); NULL when memory ran out. */
char *descriptor_line(const struct row *row);

/* From now on rows go to a new file, which has no descriptor yet. */
void descriptors_next_file(struct descriptors *descriptors);

/* Repeats what `row` refers to and the file lacks. Returns false if some of it is forgotten. */
bool descriptors_supply(struct descriptors *descriptors, const struct row *row,
			struct line_sink sink);

/* Keeps `row` if it is a descriptor. Returns true if the file before this one was awaiting it. */
bool descriptors_keep(struct descriptors *descriptors, const struct row *row, bool was_written);

/* A site may come after its rows. Whether the file before this one still lacks any. */
bool descriptors_are_awaited(const struct descriptors *descriptors);
