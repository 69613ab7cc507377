/* Decodes a code object's table of lines: 3.10's pairs, and the locations of later versions. */
#include "python/lines.h"

#include <stdbool.h>

#define PAIR_NO_LINE (-128)
#define LOCATION_START 0x80
#define VARINT_MORE 0x40

enum location_form {
	FORM_ONE_LINE = 10, /* and the next two, for a line that is one or two further on */
	FORM_NO_COLUMNS = 13,
	FORM_LONG,
	FORM_NONE,
};

/* A run of instructions, relative to the run before it. */
struct run {
	int64_t bytes, line_change;
	bool has_line;
};

static struct run next_pair(const struct line_table *table, size_t *at)
{
	int change = *at + 1 < table->size ? (int8_t)table->bytes[*at + 1] : PAIR_NO_LINE;
	bool has_line = change != PAIR_NO_LINE;
	struct run run = { table->bytes[*at], has_line ? change : 0, has_line };

	*at += 2;
	return run;
}

/* Six bits to a byte, the lowest first, and the sign in the very lowest. */
static int64_t signed_varint(const struct line_table *table, size_t at)
{
	int64_t value = 0;

	for (int shift = 0; at < table->size && shift < 36; shift += 6) {
		value |= (int64_t)(table->bytes[at] & (VARINT_MORE - 1)) << shift;
		if (!(table->bytes[at++] & VARINT_MORE))
			break;
	}
	return value & 1 ? -(value >> 1) : value >> 1;
}

static struct run next_location(const struct line_table *table, size_t *at)
{
	int head = table->bytes[(*at)++], form = head >> 3 & 15;
	struct run run = { .bytes = 2L * ((head & 7) + 1), .has_line = form != FORM_NONE };

	if (form == FORM_NO_COLUMNS || form == FORM_LONG)
		run.line_change = signed_varint(table, *at);
	else if (form >= FORM_ONE_LINE && form < FORM_NO_COLUMNS)
		run.line_change = form - FORM_ONE_LINE;
	while (*at < table->size && !(table->bytes[*at] & LOCATION_START))
		++*at;
	return run;
}

static uint32_t valid(int64_t line)
{
	return line > 0 && line <= INT32_MAX ? (uint32_t)line : 0;
}

uint32_t line_table_find(const struct line_table *table, int64_t offset)
{
	int64_t line = table->first_line, end = 0;

	if (offset < 0)
		return valid(line);
	for (size_t at = 0; at < table->size;) {
		struct run run =
			table->minor == 10 ? next_pair(table, &at) : next_location(table, &at);

		line += run.line_change;
		end += run.bytes;
		if (offset < end)
			return run.has_line ? valid(line) : 0;
	}
	return 0;
}
