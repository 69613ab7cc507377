/* Joins symbols and unwind records into the bounds of functions. */
#include "probe/code_map.h"

#include <stdlib.h>
#include <string.h>

#include "model/alloc.h"

#define MAX_SWEPT_BYTES (4 << 20)
/* How many symbols back to look for one that encloses those in between. */
#define MAX_NESTED_SYMBOLS 8

static int compare_symbols(const void *left, const void *right)
{
	const struct elf_function *a = left, *b = right;

	if (a->address != b->address)
		return a->address < b->address ? -1 : 1;
	return (a->size > b->size) - (a->size < b->size);
}

static void add_symbols(struct code_map *map, const struct elf_file *file)
{
	for (size_t i = 0; i < file->count; i++)
		map->symbols[map->symbol_count++] = file->functions[i];
}

bool code_map_init(struct code_map *map, const struct elf_file *file, const struct elf_file *names)
{
	const Elf64_Ehdr *header = elf64_getehdr(file->elf);

	*map = (struct code_map){ 0 };
	image_init(&map->image, file);
	if (!header || header->e_machine != EM_X86_64 || !(map->decoder = decoder_new()))
		return false;
	unwind_tables_init(&map->unwind, &map->image);
	map->symbols = alloc_zeroed(file->count + names->count + 1, sizeof(*map->symbols));
	add_symbols(map, file);
	if (names != file)
		add_symbols(map, names);
	qsort(map->symbols, map->symbol_count, sizeof(*map->symbols), compare_symbols);
	map->has_go = image_section(&map->image, ".go.buildinfo") ||
		      image_section(&map->image, ".gopclntab") ||
		      image_section(&map->image, ".note.go.buildid");
	return true;
}

void code_map_clear(struct code_map *map)
{
	image_clear(&map->image);
	unwind_tables_clear(&map->unwind);
	decoder_free(map->decoder);
	free(map->symbols);
	free(map->starts);
}

bool code_map_decode(struct code_map *map, uint64_t address, struct instruction *instruction)
{
	return instruction_decode(map->decoder, image_code(&map->image, address), instruction);
}

size_t code_map_symbol_from(const struct code_map *map, uint64_t address)
{
	size_t low = 0, high = map->symbol_count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (map->symbols[middle].address < address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

bool code_map_extent(struct code_map *map, uint64_t address, struct extent *extent)
{
	struct unwind_record record;
	size_t above;

	if (unwind_tables_find(&map->unwind, address, &record)) {
		*extent = (struct extent){ record.start, record.end };
		return true;
	}
	above = code_map_symbol_from(map, address + 1);
	for (size_t back = 1; back <= above && back <= MAX_NESTED_SYMBOLS; back++) {
		const struct elf_function *symbol = &map->symbols[above - back];

		if (address < symbol->address + symbol->size) {
			*extent =
				(struct extent){ symbol->address, symbol->address + symbol->size };
			return true;
		}
	}
	return false;
}

bool code_map_is_start(struct code_map *map, uint64_t address)
{
	size_t symbol = code_map_symbol_from(map, address);
	struct unwind_record record;

	if (symbol < map->symbol_count && map->symbols[symbol].address == address)
		return true;
	return unwind_tables_find(&map->unwind, address, &record) && record.start == address;
}

uint64_t code_map_stub_slot(struct code_map *map, uint64_t address)
{
	struct cursor code = image_code(&map->image, address);
	int64_t distance;

	if (code.left >= 4 && memcmp(code.bytes, "\xf3\x0f\x1e\xfa", 4) == 0) /* endbr64 */
		cursor_take(&code, 4);
	if (code.left >= 6 && memcmp(code.bytes, "\x41\xbb", 2) == 0) /* mold's mov to r11d */
		cursor_take(&code, 6);
	if (code.left && code.bytes[0] == 0xf2) /* bnd */
		cursor_take(&code, 1);
	if (cursor_unsigned(&code, 2) != 0x25ff)
		return 0;
	distance = cursor_signed(&code, 4);
	return code.address + distance;
}

enum boundary code_map_boundary(struct code_map *map, uint64_t address)
{
	struct instruction instruction;
	struct extent extent;

	if (address < map->swept.start || address >= map->swept.end) {
		if (!code_map_extent(map, address, &extent) ||
		    extent.end - extent.start > MAX_SWEPT_BYTES)
			return BOUNDARY_UNKNOWN;
		free(map->starts);
		map->starts = alloc_zeroed(extent.end - extent.start, sizeof(*map->starts));
		map->swept = extent;
		map->swept_to = extent.start;
	}
	while (map->swept_to <= address) {
		if (!code_map_decode(map, map->swept_to, &instruction))
			return BOUNDARY_UNKNOWN;
		map->starts[map->swept_to - map->swept.start] = true;
		map->swept_to += instruction.size;
	}
	return map->starts[address - map->swept.start] ? BOUNDARY_START : BOUNDARY_INSIDE;
}
