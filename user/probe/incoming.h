/* Finds the direct jumps and calls, anywhere in a file, that lead to an address. */
#pragma once

#include "probe/code_map.h"

struct incoming;

struct incoming *incoming_new(struct code_map *map);
void incoming_free(struct incoming *incoming);

/* True in doubt. The first call scans the whole file. */
bool incoming_reaches(struct incoming *incoming, uint64_t address);

/* Stores up to `limit` places whose bytes spell a call of `address`. They may be no instructions.
 */
size_t incoming_calls(struct incoming *incoming, uint64_t address, uint64_t *places, size_t limit);
