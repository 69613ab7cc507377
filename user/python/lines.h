/* Decodes a code object's table of lines. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct line_table {
	unsigned int minor; /* of the interpreter's version */
	int32_t first_line;
	uint8_t *bytes; /* co_linetable */
	size_t size;
};

/*
 * The line of the instruction at an offset in bytes, or 0 where it has none. A negative offset is
 * that of a frame which has yet to start.
 */
uint32_t line_table_find(const struct line_table *table, int64_t offset);
