/* The files of a report that is a folder, kept in memory until all are complete. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

struct bundle_file {
	char *name; /* plain: without a folder, and never a job's text */
	char *text;
	size_t length;
	FILE *stream; /* until bundle_finish() */
	struct bundle_file *next;
};

/* All zeros is empty. */
struct bundle {
	struct bundle_file *files;
};

/* A stream for a new file. The bundle closes it. Any number may be open at once. */
FILE *bundle_add(struct bundle *bundle, const char *name_format, ...)
	__attribute__((format(printf, 2, 3), returns_nonnull));

/* Closes the streams, after which `text` and `length` hold. False where memory ran out. */
bool bundle_finish(struct bundle *bundle);

void bundle_clear(struct bundle *bundle);
