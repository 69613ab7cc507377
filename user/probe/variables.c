/* Finds the large writable variables that a program or library defines. */
#include "probe/variables.h"

#include <stdlib.h>

#include "model/alloc.h"
#include "probe/elf_file.h"
#include "probe/symbol_name.h"

struct candidate {
	const Elf64_Sym *symbol;
	const char *name;
};

static const Elf64_Phdr *code_segment(const struct elf_file *file)
{
	for (size_t i = 0; i < file->segment_count; i++)
		if (file->segments[i].p_type == PT_LOAD && file->segments[i].p_flags & PF_X)
			return &file->segments[i];
	return NULL;
}

static bool is_writable(const struct elf_file *file, const Elf64_Sym *symbol)
{
	for (size_t i = 0; i < file->segment_count; i++) {
		const Elf64_Phdr *segment = &file->segments[i];

		if (segment->p_type == PT_LOAD && segment->p_flags & PF_W &&
		    symbol->st_size <= segment->p_memsz &&
		    symbol->st_value - segment->p_vaddr <= segment->p_memsz - symbol->st_size)
			return true;
	}
	return false;
}

/* By address; then the larger first, and a global name before a local or a weak one. */
static int compare(const void *left, const void *right)
{
	const Elf64_Sym *a = ((const struct candidate *)left)->symbol;
	const Elf64_Sym *b = ((const struct candidate *)right)->symbol;

	if (a->st_value != b->st_value)
		return a->st_value < b->st_value ? -1 : 1;
	if (a->st_size != b->st_size)
		return a->st_size > b->st_size ? -1 : 1;
	return (ELF64_ST_BIND(b->st_info) == STB_GLOBAL) -
	       (ELF64_ST_BIND(a->st_info) == STB_GLOBAL);
}

void variables_find(struct variables *variables, const struct elf_file *file, uint64_t min_size)
{
	const Elf64_Phdr *code = code_segment(file);
	struct candidate *found = NULL;
	size_t count = 0, capacity = 0;

	for (size_t i = 0; code && i < file->table_count; i++) {
		const struct elf_table *table = &file->tables[i];

		for (const Elf64_Sym *each = table->symbols; each < table->symbols + table->count;
		     each++)
			if (ELF64_ST_TYPE(each->st_info) == STT_OBJECT &&
			    each->st_size >= min_size && each->st_shndx != SHN_UNDEF &&
			    each->st_name && each->st_name < table->names_size &&
			    is_writable(file, each))
				*ARRAY_PUSH(found, count, capacity) =
					(struct candidate){ each, table->names + each->st_name };
	}
	if (!found)
		return;
	qsort(found, count, sizeof(*found), compare);

	uint64_t origin = code->p_vaddr - code->p_offset, taken = origin;

	for (size_t i = 0; i < count && variables->count < MAX_VARIABLES; i++) {
		const Elf64_Sym *symbol = found[i].symbol;

		if (symbol->st_value < taken)
			continue;

		char *name = symbol_name(found[i].name, NAME_PLAIN);

		*ARRAY_PUSH(variables->items, variables->count, variables->capacity) =
			(struct variable){ symbol->st_value - origin, symbol->st_size,
					   name ? name : alloc_string(found[i].name) };
		taken = symbol->st_value + symbol->st_size;
	}
	free(found);
}

void variables_clear(struct variables *variables)
{
	for (size_t i = 0; i < variables->count; i++)
		free(variables->items[i].name);
	free(variables->items);
	*variables = (struct variables){ 0 };
}
