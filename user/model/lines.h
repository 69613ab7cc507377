/* Cuts bytes into lines of bounded length. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "model/bytes.h"

struct lines;

struct line {
	const char *text; /* without its newline; valid until the next call */
	size_t length;
	size_t number;	 /* from 1 */
	bool terminated; /* false where the input ended before a newline */
};

struct lines *lines_new(struct byte_source bytes, size_t limit);
void lines_free(struct lines *lines);

/* Returns 1, 0 at the end, or a negative errno: -EMSGSIZE gives the start of too long a line. */
int lines_next(struct lines *lines, struct line *line);
