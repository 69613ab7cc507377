/* In the inspector's child: runs a unit's line number program (DWARF 5, section 6.2). */
#include "stack/line_table.h"

#include <dwarf.h>
#include <stdlib.h>

#include "model/alloc.h"

struct line_program {
	struct cursor code, operand_counts;
	unsigned int instruction_size, line_range, opcode_base;
	int line_base;
	const struct image *image;
	struct line_table *table;
	struct line_row state, previous;
	bool in_sequence, is_linked;
};

/* Linkers move the code that they discard to 0, 1 or -1. */
bool is_linked_code(const struct image *image, uint64_t start)
{
	const Elf64_Phdr *segment = image_segment(image, start);

	return start > 1 && segment && (segment->p_flags & PF_X);
}

/* libdw has unpacked it already. */
static struct cursor line_section(Dwarf_Die *unit)
{
	Elf *elf = dwarf_getelf(dwarf_cu_getdwarf(unit->cu));
	const Elf_Data *data = elf_getdata(elf_section(elf, ".debug_line"), NULL);

	if (!data)
		data = elf_getdata(elf_section(elf, ".zdebug_line"), NULL);
	if (!data || !data->d_buf)
		return (struct cursor){ .failed = true };
	return (struct cursor){ .bytes = data->d_buf, .left = data->d_size };
}

static bool read_header(struct line_program *program, struct cursor section)
{
	uint64_t length = cursor_unsigned(&section, 4);
	unsigned int offset_size = length == DWARF3_LENGTH_64_BIT ? 8 : 4, version;
	struct cursor header;

	if (offset_size == 8)
		length = cursor_unsigned(&section, offset_size);
	program->code = cursor_take(&section, length);
	version = cursor_unsigned(&program->code, 2);
	if (version >= 5)
		cursor_take(&program->code, 2); /* the sizes of addresses and segments */
	header = cursor_take(&program->code, cursor_unsigned(&program->code, offset_size));
	program->instruction_size = cursor_unsigned(&header, 1);
	cursor_take(&header, version >= 4 ? 2 : 1); /* operations per instruction, is_stmt */
	program->line_base = (int)cursor_signed(&header, 1);
	program->line_range = cursor_unsigned(&header, 1);
	program->opcode_base = cursor_unsigned(&header, 1);
	program->operand_counts = cursor_take(&header, program->opcode_base - 1);
	return !header.failed && version >= 2 && version <= 5 && program->line_range > 0;
}

/* A row reaches to the next one, so of several at one address the last counts. */
static void emit_row(struct line_program *program)
{
	struct line_table *table = program->table;
	uint64_t size = program->state.address - program->previous.address;

	if (!program->in_sequence) {
		program->is_linked = is_linked_code(program->image, program->state.address);
	} else if (program->is_linked && size > 0 && size <= UINT32_MAX) {
		program->previous.size = size;
		*ARRAY_PUSH(table->rows, table->count, table->capacity) = program->previous;
	}
	program->in_sequence = true;
	program->previous = program->state;
}

static void begin_sequence(struct line_program *program)
{
	program->state = (struct line_row){ .file = 1, .line = 1 };
	program->in_sequence = false;
}

static void run_extended(struct line_program *program)
{
	struct cursor operands = cursor_take(&program->code, cursor_uleb(&program->code));
	unsigned int opcode = cursor_unsigned(&operands, 1);

	if (opcode == DW_LNE_set_address) {
		program->state.address = cursor_unsigned(&operands, sizeof(uint64_t));
	} else if (opcode == DW_LNE_end_sequence) {
		emit_row(program);
		begin_sequence(program);
	}
}

static void advance(struct line_program *program, uint64_t instructions)
{
	program->state.address += instructions * program->instruction_size;
}

static void run_standard(struct line_program *program, unsigned int opcode)
{
	switch (opcode) {
	case DW_LNS_copy:
		emit_row(program);
		break;
	case DW_LNS_advance_pc:
		advance(program, cursor_uleb(&program->code));
		break;
	case DW_LNS_advance_line:
		program->state.line += cursor_sleb(&program->code);
		break;
	case DW_LNS_set_file:
		program->state.file = cursor_uleb(&program->code);
		break;
	case DW_LNS_const_add_pc:
		advance(program, (UINT8_MAX - program->opcode_base) / program->line_range);
		break;
	case DW_LNS_fixed_advance_pc:
		program->state.address += cursor_unsigned(&program->code, 2);
		break;
	default:
		for (unsigned int left = program->operand_counts.bytes[opcode - 1]; left > 0;
		     left--)
			cursor_uleb(&program->code);
	}
}

static void run_special(struct line_program *program, unsigned int number)
{
	advance(program, number / program->line_range);
	program->state.line += program->line_base + number % program->line_range;
	emit_row(program);
}

static int compare_rows(const void *left, const void *right)
{
	const struct line_row *a = left, *b = right;

	return (a->address > b->address) - (a->address < b->address);
}

void line_table_read(struct line_table *table, Dwarf_Die *unit, const struct image *image)
{
	struct line_program program = { .image = image, .table = table };
	struct cursor section = line_section(unit);
	Dwarf_Attribute attribute;
	Dwarf_Word offset;

	if (dwarf_formudata(dwarf_attr(unit, DW_AT_stmt_list, &attribute), &offset) != 0)
		return;
	cursor_take(&section, offset);
	if (!read_header(&program, section))
		return;
	for (begin_sequence(&program); program.code.left > 0;) {
		unsigned int opcode = cursor_unsigned(&program.code, 1);

		if (opcode >= program.opcode_base)
			run_special(&program, opcode - program.opcode_base);
		else if (opcode == 0)
			run_extended(&program);
		else
			run_standard(&program, opcode);
	}
	if (table->count > 0)
		qsort(table->rows, table->count, sizeof(*table->rows), compare_rows);
}

static int compare_to_row(const void *key, const void *item)
{
	const struct line_row *row = item;
	uint64_t address = *(const uint64_t *)key;

	return address < row->address ? -1 : address - row->address >= row->size;
}

const struct line_row *line_table_at(const struct line_table *table, uint64_t address)
{
	if (table->count == 0)
		return NULL;
	return bsearch(&address, table->rows, table->count, sizeof(*table->rows), compare_to_row);
}
