/*
 * In the inspector's child: the lines of one unit's code. libdw's own table will not do: it merges
 * all sequences by address, so those of functions that the linker has discarded and moved to 0
 * cover the first pages of a position-independent module with wrong lines.
 */
#pragma once

#include <elfutils/libdw.h>

#include "probe/image.h"

struct line_row {
	uint64_t address;
	uint32_t size;
	uint32_t file; /* for dwarf_filesrc() */
	uint32_t line;
};

struct line_table {
	struct line_row *rows; /* to free() */
	size_t count, capacity;
};

void line_table_read(struct line_table *table, Dwarf_Die *unit, const struct image *image);
const struct line_row *line_table_at(const struct line_table *table, uint64_t address);

/* Whether DWARF that begins at an address describes code that the linker has kept. */
bool is_linked_code(const struct image *image, uint64_t start);
