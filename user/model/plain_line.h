/*
 * A short cut past Jansson, which builds a tree of each line and so takes most of a report's time.
 * It reads only lines as the writer makes most of them: flat, compact, in ASCII without escapes.
 * It never judges a line: whatever it declines goes to Jansson.
 */
#pragma once

#include "model/row.h"
#include "model/timestamp.h"

#define PLAIN_LINE_LIMIT 4096

/* All zeros is ready. */
struct plain_line {
	char text[PLAIN_LINE_LIMIT + 1]; /* what the row borrows from */
	char timestamp[TIMESTAMP_SIZE];	 /* the last that was parsed: an interval's rows share it */
	int64_t timestamp_ns;
};

/* True if the line is plain, and a valid row of known fields. */
bool plain_line_read(struct plain_line *plain, const char *text, size_t length, struct row *row);
