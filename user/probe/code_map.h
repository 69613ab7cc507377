/* What is known of a file's code apart from control flow: bounds, names and boundaries. */
#pragma once

#include "probe/instruction.h"
#include "probe/unwind_tables.h"

/* A function, or its cold part: [start, end). */
struct extent {
	uint64_t start, end;
};

struct code_map {
	struct image image;
	struct unwind_tables unwind;
	struct decoder *decoder;
	struct elf_function *symbols; /* by address, then by size */
	size_t symbol_count;
	bool has_go;

	struct extent swept;
	bool *starts; /* for each byte of `swept` */
	uint64_t swept_to;
};

/* False if the code cannot be decoded. Clear the map in either case. */
bool code_map_init(struct code_map *map, const struct elf_file *file, const struct elf_file *names);
void code_map_clear(struct code_map *map);

bool code_map_decode(struct code_map *map, uint64_t address, struct instruction *instruction);
/* By an unwind record, or else by a symbol's size. */
bool code_map_extent(struct code_map *map, uint64_t address, struct extent *extent);
/* The number of the first symbol at or above `address`. */
size_t code_map_symbol_from(const struct code_map *map, uint64_t address);
/* Whether a symbol or an unwind record starts there. */
bool code_map_is_start(struct code_map *map, uint64_t address);
/* The GOT slot through which the PLT entry at `address` jumps, or 0 if it is none. */
uint64_t code_map_stub_slot(struct code_map *map, uint64_t address);

enum boundary {
	BOUNDARY_UNKNOWN,
	BOUNDARY_START,
	BOUNDARY_INSIDE,
};

/* Decodes the extent in a straight line. That can confirm a boundary, but proves no reachability.
 */
enum boundary code_map_boundary(struct code_map *map, uint64_t address);
