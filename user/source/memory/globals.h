/* Divides the data of a program or library among its large variables, each a region of its own. */
#pragma once

#include "source/memory/catalog.h"
#include "source/memory/regions.h"

/* Gives a region of data to the file whose code lies next below it, and has that file read. */
void globals_assign(struct region *region, const struct code_files *files, struct catalog *catalog);

/* Whether the region's variables are still being read. */
bool globals_are_pending(const struct region *region);

/*
 * The variable that fills the page at that address, or else `region` itself, which may be NULL.
 * Lowers `end` to the address up to which the answer holds.
 */
struct region *globals_find(struct region *region, uint64_t address, uint64_t *end);
