/* Writes rows as JSON Lines. */
#pragma once

#include "model/row.h"

struct writer;

/* Returns a line without its newline, to free(); NULL when memory ran out. */
char *row_to_line(const struct row *row);

/* The descriptor stays the caller's. */
struct writer *writer_new(int fd);
void writer_free(struct writer *writer);

/* Buffers one line. A failure is kept for writer_flush(), and later rows are dropped. */
void writer_put(struct writer *writer, const struct row *row);

/* Returns 0, or the first failure as a negative errno. */
int writer_flush(struct writer *writer);
