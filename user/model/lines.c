/* Cuts bytes into lines of bounded length. */
#include "model/lines.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "model/alloc.h"

#define READ_SIZE 65536

struct lines {
	struct byte_source bytes;
	bool ended;
	size_t limit, number;
	size_t start, end; /* the bytes not yet handed out */
	char buffer[];	   /* limit + READ_SIZE */
};

struct lines *lines_new(struct byte_source bytes, size_t limit)
{
	struct lines *lines = alloc_zeroed(1, sizeof(*lines) + limit + READ_SIZE);

	lines->bytes = bytes;
	lines->limit = limit;
	return lines;
}

void lines_free(struct lines *lines)
{
	free(lines);
}

static int refill(struct lines *lines)
{
	lines->end -= lines->start;
	memmove(lines->buffer, lines->buffer + lines->start, lines->end);
	lines->start = 0;

	ssize_t count =
		lines->bytes.read(lines->bytes.context, lines->buffer + lines->end, READ_SIZE);

	if (count < 0)
		return (int)count;
	lines->end += (size_t)count;
	lines->ended = !count;
	return 0;
}

int lines_next(struct lines *lines, struct line *line)
{
	line->number = ++lines->number;
	for (;;) {
		const char *text = lines->buffer + lines->start;
		const char *newline = memchr(text, '\n', lines->end - lines->start);

		line->text = text;
		line->length = newline ? (size_t)(newline - text) : lines->end - lines->start;
		line->terminated = newline != NULL;
		if (line->length > lines->limit)
			return -EMSGSIZE;
		if (newline || lines->ended) {
			lines->start += line->length + line->terminated;
			return line->terminated || line->length;
		}

		int error = refill(lines);

		if (error)
			return error;
	}
}
