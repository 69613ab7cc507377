/* In the inspector's child: reduces DWARF's expressions to the few steps that rules.c knows. */
#include "stack/rules_reader.h"

#include <dwarf.h>
#include <string.h>

#include "stack/rules.h"

/* The dynamic loader's entry calls constructors from its first few instructions. */
#define ENTRY_BYTES 80

struct program {
	struct rule_step steps[RULES_MAX_STEPS];
	size_t count;
	bool bad;
};

static void add(struct program *program, unsigned int operation, uint64_t reg, uint64_t number)
{
	/* An operation that rules.c does not know spoils only its own expression. */
	if (reg >= REGISTER_COUNT)
		operation = reg = 0;
	program->bad |= program->count == RULES_MAX_STEPS;
	if (!program->bad)
		program->steps[program->count++] = (struct rule_step){ operation, reg, number };
}

/* The index of the operation that a jump leads to, or `count` for the end. */
static size_t jump_target(const Dwarf_Op *ops, size_t count, const Dwarf_Op *jump)
{
	uint64_t offset = jump->offset + 3 + (int16_t)jump->number;
	size_t index = 0;

	while (index < count && ops[index].offset != offset)
		index++;
	return index;
}

static void add_operation(struct program *program, const Dwarf_Op *op)
{
	unsigned int atom = op->atom;

	if (atom >= DW_OP_lit0 && atom <= DW_OP_lit31)
		add(program, DW_OP_constu, 0, atom - DW_OP_lit0);
	else if (atom >= DW_OP_const1u && atom <= DW_OP_consts)
		add(program, DW_OP_constu, 0, op->number);
	else if (atom >= DW_OP_breg0 && atom <= DW_OP_breg31)
		add(program, DW_OP_bregx, atom - DW_OP_breg0, op->number);
	else if (atom == DW_OP_bregx || atom == DW_OP_regx)
		add(program, DW_OP_bregx, op->number, atom == DW_OP_bregx ? op->number2 : 0);
	else if (atom == DW_OP_dup || atom == DW_OP_over)
		add(program, DW_OP_pick, 0, atom == DW_OP_over);
	else if (atom == DW_OP_deref_size && op->number < sizeof(uint64_t))
		add(program, DW_OP_deref, 0, (1ULL << 8 * op->number) - 1);
	else if (atom == DW_OP_deref || atom == DW_OP_deref_size)
		add(program, DW_OP_deref, 0, UINT64_MAX);
	else
		add(program, atom, 0, op->number);
}

/* Returns whether the result is a value rather than the address of one. */
static bool add_expression(struct program *program, const Dwarf_Op *ops, size_t count)
{
	bool marked = ops[count - 1].atom == DW_OP_stack_value;
	size_t start = program->count;

	count -= marked;
	for (size_t i = 0; i < count; i++)
		if (ops[i].atom == DW_OP_bra || ops[i].atom == DW_OP_skip)
			add(program, ops[i].atom, 0, start + jump_target(ops, count, &ops[i]));
		else
			add_operation(program, &ops[i]);
	return marked || ops[0].atom == DW_OP_regx;
}

static enum rules_kind translate(struct program *program, Dwarf_Frame *frame, int *return_register)
{
	bool is_signal = false;
	int column = dwarf_frame_info(frame, NULL, NULL, &is_signal);
	Dwarf_Op room[3], *ops;
	size_t count;

	if (column < 0 || column >= REGISTER_COUNT || dwarf_frame_cfa(frame, &ops, &count) != 0 ||
	    count == 0)
		return RULES_NONE;
	*return_register = column;
	add_expression(program, ops, count);
	add(program, STEP_SET_CFA, 0, 0);
	for (int reg = 0; reg < REGISTER_COUNT; reg++) {
		if (dwarf_frame_register(frame, reg, room, &ops, &count) != 0)
			return RULES_NONE;
		if (count == 0 && ops && reg == column)
			return RULES_OUTERMOST;
		/* libdw calls rbx undefined where it is not mentioned, so "undefined" is ignored.
		 */
		if (count > 0)
			add(program,
			    add_expression(program, ops, count) ? STEP_SET_REGISTER
								: STEP_LOAD_REGISTER,
			    reg, 0);
	}
	return program->bad ? RULES_NONE : is_signal ? RULES_SIGNAL : RULES_CALL;
}

#if defined(__x86_64__)
/* The length, without prefixes, of the call at the cursor; 0 if there is none. */
static unsigned int call_length(struct cursor code)
{
	unsigned int opcode = cursor_unsigned(&code, 1), modrm = cursor_unsigned(&code, 1);
	unsigned int mode = modrm >> 6, base = modrm & 7, length = 2;

	if (opcode == 0xe8)
		return 5;
	if (opcode != 0xff || (modrm >> 3 & 7) != 2)
		return 0;
	if (mode == 3)
		return length;
	if (base == 4) {
		base = cursor_unsigned(&code, 1) & 7;
		length++;
	}
	return length + (mode == 1 ? 1 : mode == 2 || base == 5 ? 4 : 0);
}

static bool ends_call(struct image *image, uint64_t last)
{
	for (unsigned int length = 2; length <= 7; length++)
		if (call_length(image_code(image, last + 1 - length)) == length)
			return true;
	return false;
}
#else
static bool ends_call(struct image *image, uint64_t last)
{
	struct cursor code = image_code(image, last - 3);
	uint32_t word = cursor_unsigned(&code, 4);

	/* BL; and BLR, with or without authentication. */
	return last % 4 == 3 && (word >> 26 == 0x25 || (word & 0xfefff000) == 0xd63f0000);
}
#endif

/* Older versions of glibc give it no rules. */
static bool is_loader_entry(const struct image *image, uint64_t address)
{
	uint64_t entry = elf64_getehdr(image->file->elf)->e_entry;
	const char *soname = elf_file_soname(image->file);

	return address - entry < ENTRY_BYTES && soname &&
	       strncmp(soname, "ld-", strlen("ld-")) == 0;
}

void rules_reader_put(struct packet *packet, Dwarf_Frame *frame, struct image *image,
		      uint64_t address)
{
	struct program program = { .count = 0 };
	int return_register = REGISTER_RETURN;
	enum rules_kind kind = RULES_NONE;

	if (frame)
		kind = translate(&program, frame, &return_register);
	else if (is_loader_entry(image, address))
		kind = RULES_OUTERMOST;
	packet_put(packet, kind);
	packet_put(packet, ends_call(image, address));
	packet_put(packet, return_register);
	packet_put(packet, program.count);
	for (size_t i = 0; i < program.count; i++) {
		packet_put(packet, program.steps[i].operation);
		packet_put(packet, program.steps[i].reg);
		packet_put(packet, program.steps[i].number);
	}
}
