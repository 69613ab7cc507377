/* In the inspector's child: indexes units and functions by address, and follows inlined calls. */
#include "stack/source_reader.h"

#include <dwarf.h>
#include <stdlib.h>
#include <string.h>

#include "model/alloc.h"
#include "stack/function_name.h"
#include "stack/line_table.h"

#define MAX_NESTING 256

struct span {
	uint64_t start, end;
	Dwarf_Die entry;
	size_t unit; /* in the spans of units, the index of its contents */
};

struct spans {
	struct span *items;
	size_t count, capacity;
	bool sorted;
};

struct unit_contents {
	struct spans functions;
	struct line_table lines;
	bool is_read;
};

struct source_reader {
	const struct image *image;
	struct spans units;		/* clang writes no .debug_aranges, so each unit is asked */
	struct unit_contents *contents; /* of each unit, read at its first use */
	size_t unit_count;
};

static void add_spans(struct source_reader *reader, struct spans *spans, Dwarf_Die *entry)
{
	Dwarf_Addr base, start, end;

	for (ptrdiff_t at = 0; (at = dwarf_ranges(entry, at, &base, &start, &end)) > 0;)
		if (start < end && is_linked_code(reader->image, start))
			*ARRAY_PUSH(spans->items, spans->count, spans->capacity) =
				(struct span){ start, end, *entry, reader->unit_count };
}

/* Of those that share their code, the last is the first in the file, which the linker has kept. */
static int compare_spans(const void *left, const void *right)
{
	const struct span *a = left, *b = right;

	if (a->start != b->start)
		return a->start < b->start ? -1 : 1;
	return (a->entry.addr < b->entry.addr) - (a->entry.addr > b->entry.addr);
}

static struct span *span_at(struct spans *spans, uint64_t address)
{
	size_t low = 0, high = spans->count;

	if (!spans->sorted && high > 0)
		qsort(spans->items, high, sizeof(*spans->items), compare_spans);
	spans->sorted = true;
	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (spans->items[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	/* Spans may nest: a unit's range can cover a function that another describes too. */
	while (low-- > 0)
		if (address < spans->items[low].end)
			return &spans->items[low];
	return NULL;
}

struct source_reader *source_reader_new(Dwarf *dwarf, const struct image *image)
{
	struct source_reader *reader = alloc_zeroed(1, sizeof(*reader));
	Dwarf_CU *unit = NULL;
	Dwarf_Die entry;

	reader->image = image;
	while (dwarf && dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &entry, NULL) == 0) {
		if (entry.addr)
			add_spans(reader, &reader->units, &entry);
		reader->unit_count++;
	}
	reader->contents = alloc_zeroed(reader->unit_count + 1, sizeof(*reader->contents));
	return reader;
}

void source_reader_free(struct source_reader *reader)
{
	if (!reader)
		return;
	for (size_t i = 0; i < reader->unit_count; i++) {
		free(reader->contents[i].functions.items);
		free(reader->contents[i].lines.rows);
	}
	free(reader->contents);
	free(reader->units.items);
	free(reader);
}

/* Lambdas, OpenMP regions and Fortran's internal procedures lie within other functions' entries. */
static void list_functions(struct source_reader *reader, struct span *unit)
{
	Dwarf_Die path[MAX_NESTING];
	size_t depth = dwarf_child(&unit->entry, &path[0]) == 0;

	while (depth > 0) {
		Dwarf_Die *entry = &path[depth - 1];

		if (dwarf_tag(entry) == DW_TAG_subprogram)
			add_spans(reader, &reader->contents[unit->unit].functions, entry);
		if (depth < MAX_NESTING && dwarf_child(entry, &path[depth]) == 0)
			depth++;
		else
			while (depth > 0 &&
			       dwarf_siblingof(&path[depth - 1], &path[depth - 1]) != 0)
				depth--;
	}
}

/* Appends to `calls`, which holds the function, those inlined into it at the address. */
static size_t find_calls(Dwarf_Die calls[SOURCE_MAX_FRAMES], uint64_t address)
{
	Dwarf_Die path[MAX_NESTING];
	size_t depth = dwarf_child(&calls[0], &path[0]) == 0, count = 1;

	while (depth > 0 && count < SOURCE_MAX_FRAMES) {
		Dwarf_Die *entry = &path[depth - 1];
		int tag = dwarf_tag(entry);

		if (tag == DW_TAG_inlined_subroutine && dwarf_haspc(entry, address) == 1) {
			calls[count] = *entry;
			depth = dwarf_child(&calls[count++], &path[0]) == 0;
		} else if (tag == DW_TAG_lexical_block && depth < MAX_NESTING &&
			   dwarf_child(entry, &path[depth]) == 0) {
			depth++; /* whatever its own ranges say, for it may have none */
		} else {
			while (depth > 0 &&
			       dwarf_siblingof(&path[depth - 1], &path[depth - 1]) != 0)
				depth--;
		}
	}
	return count;
}

/* Drops "." and "folder/.." from an absolute path, in place. */
static void tidy_path(char *path)
{
	char *to = path;

	for (const char *from = path; *from;) {
		size_t length = 1 + strcspn(from + 1, "/");

		if (length == 3 && strncmp(from, "/..", length) == 0) {
			while (to > path && *--to != '/')
				;
		} else if (length > 2 || (length == 2 && from[1] != '.')) {
			memmove(to, from, length);
			to += length;
		}
		from += length;
	}
	*to = '\0';
}

static char *full_path(Dwarf_Die *unit, const char *file)
{
	Dwarf_Attribute attribute;
	const char *folder = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute));
	char *path;

	/* GCC's name for what link-time optimisation has made up, and libdw's for no file. */
	if (!file || strstr(file, "<artificial>") || strcmp(file, "???") == 0)
		return NULL;
	if (file[0] != '/' && folder && folder[0] == '/')
		path = alloc_printf("%s/%s", folder, file);
	else
		path = alloc_string(file);
	if (path[0] == '/')
		tidy_path(path);
	return path;
}

static void place(struct frame *frame, Dwarf_Die *unit, uint64_t file, uint64_t line)
{
	Dwarf_Files *files;

	if (dwarf_getsrcfiles(unit, &files, NULL) != 0)
		return;
	frame->file = full_path(unit, dwarf_filesrc(files, file, NULL, NULL));
	frame->line = frame->file && line <= UINT32_MAX ? line : 0;
}

static void place_call(struct frame *frame, Dwarf_Die *unit, Dwarf_Die *call)
{
	Dwarf_Attribute attribute;
	Dwarf_Word file, line;

	if (dwarf_formudata(dwarf_attr(call, DW_AT_call_line, &attribute), &line) != 0)
		line = 0;
	if (dwarf_formudata(dwarf_attr(call, DW_AT_call_file, &attribute), &file) == 0)
		place(frame, unit, file, line);
}

static struct unit_contents *contents_of(struct source_reader *reader, struct span *unit)
{
	struct unit_contents *contents = &reader->contents[unit->unit];

	if (!contents->is_read) {
		list_functions(reader, unit);
		line_table_read(&contents->lines, &unit->entry, reader->image);
		contents->is_read = true;
	}
	return contents;
}

static void shorten(char *text)
{
	size_t length = SOURCE_TEXT_LIMIT - strlen("...");

	if (!text || strlen(text) <= SOURCE_TEXT_LIMIT)
		return;
	while (length > 0 && (text[length] & 0xc0) == 0x80)
		length--;
	memcpy(text + length, "...", sizeof("..."));
}

void source_reader_name(struct source_reader *reader, uint64_t address, const char *symbol,
			struct frames *frames)
{
	struct span *unit = span_at(&reader->units, address), *function = NULL;
	Dwarf_Die calls[SOURCE_MAX_FRAMES];
	const struct line_row *row = NULL;
	size_t count = 1;

	if (unit) {
		struct unit_contents *contents = contents_of(reader, unit);

		function = span_at(&contents->functions, address);
		row = line_table_at(&contents->lines, address);
	}
	if (function) {
		calls[0] = function->entry;
		count = find_calls(calls, address);
	}
	for (size_t i = count; i-- > 0;) {
		struct frame *frame = ARRAY_PUSH(frames->items, frames->count, frames->capacity);

		if (function)
			frame->function = function_name_of_entry(&calls[i], i == 0 ? symbol : NULL);
		else if (symbol)
			frame->function = function_name_of_symbol(symbol);
		if (i + 1 < count)
			place_call(frame, &unit->entry, &calls[i + 1]);
		else if (row && count < SOURCE_MAX_FRAMES)
			place(frame, &unit->entry, row->file, row->line);
		shorten(frame->function);
		shorten(frame->file);
	}
}
