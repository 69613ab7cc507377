/* Matches the few forms of x86-64 instruction by which a getter reaches a field. */
#include "runtime/getters.h"

#include <string.h>

#define LONGEST_INSTRUCTION 16
#define CALLEE_BYTES 96
#define STORE_DISTANCE 5 /* room for setting the return value between a load and its store */

enum {
	STACK_POINTER = 4,
	SECOND_ARGUMENT = 6,
	FIRST_ARGUMENT = 7
};

enum opcode {
	OP_ADD = 0x03,
	OP_MULTIPLY = 0x69,
	OP_STORE = 0x89,
	OP_LOAD = 0x8b,
	OP_ADDRESS = 0x8d,
	OP_THIRD_ARGUMENT = 0xba, /* sets it to a constant */
	OP_CONSTANT = 0xc7,
	OP_CALL = 0xe8,
	OP_JUMP = 0xe9,
};

/* An instruction between a register and memory at another register plus an offset. */
struct access {
	uint8_t opcode;
	bool wide;
	int target, base;
	int32_t offset;
	size_t size;
};

static int32_t word_at(const uint8_t *code)
{
	int32_t word;

	memcpy(&word, code, sizeof(word));
	return word;
}

static bool is_rex(uint8_t byte)
{
	return byte >> 4 == 4;
}

static bool has_room(const struct getter *getter, size_t position)
{
	return position + LONGEST_INSTRUCTION <= getter->size;
}

static bool access_at(const struct getter *getter, size_t position, enum opcode opcode,
		      struct access *access)
{
	if (!has_room(getter, position))
		return false;

	const uint8_t *start = getter->code + position, *code = start;
	uint8_t rex = is_rex(*code) ? *code++ : 0;
	int mode = code[1] >> 6, base = code[1] & 7;

	*access = (struct access){ .opcode = code[0],
				   .wide = rex & 8,
				   .target = (code[1] >> 3 & 7) | (rex & 4) << 1,
				   .base = base | (rex & 1) << 3 };
	code += 2;
	if (access->opcode != opcode || mode == 3 || (mode == 0 && base == 5) ||
	    (base == 4 && *code++ != 0x24) || access->base == STACK_POINTER)
		return false;
	access->offset = mode == 1 ? (*code ^ 0x80) - 0x80 : mode == 2 ? word_at(code) : 0;
	access->size = (size_t)(code - start) + (mode == 2 ? 4 : (size_t)mode);
	return access->offset >= 0;
}

static void read_at(struct getter *getter, const struct runtime_file *file, uint64_t address,
		    size_t size)
{
	getter->file = file;
	getter->address = address;
	getter->size = 0;
#ifdef __x86_64__
	if (address && file->bytes(file, address, getter->code, size))
		getter->size = size;
#else
	(void)size;
#endif
}

static uint64_t branch_target(const struct getter *getter, size_t position)
{
	return getter->address + position + 5 + (uint64_t)word_at(getter->code + position + 1);
}

void getter_read(struct getter *getter, const struct runtime_file *file, const char *symbol)
{
	read_at(getter, file, file->site(file, symbol), GETTER_BYTES);
	if (getter->size && getter->code[0] == OP_JUMP)
		read_at(getter, file, branch_target(getter, 0), GETTER_BYTES);
}

static bool is_stored_soon(const struct getter *getter, size_t position, int source)
{
	struct access store;

	for (size_t i = position; i <= position + STORE_DISTANCE; i++)
		if (access_at(getter, i, OP_STORE, &store))
			return !store.wide && store.target == source && !store.offset;
	return false;
}

static int64_t holder_before(const struct getter *getter, size_t position, int base)
{
	struct access load;

	for (size_t size = 1; size <= position && size < LONGEST_INSTRUCTION; size++)
		if (access_at(getter, position - size, OP_LOAD, &load) && load.size == size &&
		    load.wide && load.target == base)
			return load.offset;
	return -1;
}

int64_t getter_field(const struct getter *getter, int64_t *holder)
{
	struct access load;

	for (size_t i = 0; i < getter->size; i++) {
		if (!access_at(getter, i, OP_LOAD, &load))
			continue;
		if (!load.wide && is_stored_soon(getter, i + load.size, load.target)) {
			if (holder)
				*holder = holder_before(getter, i, load.base);
			return load.offset;
		}
		i += is_rex(getter->code[i]);
	}
	if (holder)
		*holder = -1;
	return -1;
}

int64_t getter_constant(const struct getter *getter)
{
	struct access store;

	for (size_t i = 0; i < getter->size; i++)
		if (access_at(getter, i, OP_CONSTANT, &store) && !store.offset)
			return word_at(getter->code + i + store.size);
	return -1;
}

static bool has_access(const struct getter *getter, enum opcode opcode, int64_t offset)
{
	struct access access;

	for (size_t i = 0; i < getter->size; i++)
		if (access_at(getter, i, opcode, &access) && access.wide && access.offset == offset)
			return true;
	return false;
}

static bool read_callee(const struct getter *getter, size_t position, struct getter *callee,
			size_t size)
{
	if (getter->code[position] != OP_CALL)
		return false;
	read_at(callee, getter->file, branch_target(getter, position), size);
	return callee->size;
}

int64_t getter_callee_field(const struct getter *getter)
{
	static const uint8_t endbr[] = { 0xf3, 0x0f, 0x1e, 0xfa };
	struct getter callee;
	struct access load;

	for (size_t i = 0; has_room(getter, i); i++) {
		if (!read_callee(getter, i, &callee, CALLEE_BYTES))
			continue;

		size_t start = memcmp(callee.code, endbr, sizeof(endbr)) == 0 ? sizeof(endbr) : 0;

		if (access_at(&callee, start, OP_LOAD, &load) && !load.wide &&
		    load.base == FIRST_ARGUMENT &&
		    is_stored_soon(&callee, start + load.size, load.target))
			return load.offset;
	}
	return -1;
}

int64_t getter_callee_array(const struct getter *getter, uint32_t bytes)
{
	uint8_t limit[5] = { OP_THIRD_ARGUMENT };
	struct getter callee;
	struct access array;

	memcpy(limit + 1, &bytes, sizeof(bytes));
	for (size_t i = 0; has_room(getter, i); i++) {
		if (!read_callee(getter, i, &callee, CALLEE_BYTES) ||
		    !memmem(callee.code, callee.size, limit, sizeof(limit)))
			continue;
		for (size_t j = 0; j < callee.size; j++)
			if (access_at(&callee, j, OP_ADDRESS, &array) && array.wide &&
			    array.base == FIRST_ARGUMENT && array.target == SECOND_ARGUMENT)
				return array.offset;
	}
	return -1;
}

bool getter_takes_address(const struct getter *getter, int64_t offset)
{
	return has_access(getter, OP_ADDRESS, offset);
}

bool getter_loads_pointer(const struct getter *getter, int64_t offset)
{
	return has_access(getter, OP_LOAD, offset);
}

static bool is_wide(const struct getter *getter, size_t position)
{
	return has_room(getter, position) && (getter->code[position] & 0xf8) == 0x48;
}

uint64_t getter_variable(const struct getter *getter, size_t position)
{
	if (!is_wide(getter, position) || (getter->code[position + 2] & 0xc7) != 5)
		return 0;

	const uint8_t *code = getter->code + position;
	uint64_t address = getter->address + position + 7 + (uint64_t)word_at(code + 3), slot;

	if (code[1] == OP_ADDRESS)
		return address;
	if ((code[1] == OP_LOAD || code[1] == OP_ADD) &&
	    getter->file->bytes(getter->file, address, &slot, sizeof(slot)))
		return slot;
	return 0;
}

bool getter_callee_loads_element(const struct getter *getter, uint8_t offset)
{
	struct getter callee;

	for (size_t i = 0; has_room(getter, i); i++) {
		if (!read_callee(getter, i, &callee, 2UL * CALLEE_BYTES))
			continue;
		/* The sum of two registers, neither scaled, and a byte. */
		for (const uint8_t *code = callee.code; code < callee.code + callee.size; code++)
			if (is_wide(&callee, (size_t)(code - callee.code)) && code[1] == OP_LOAD &&
			    (code[2] & 0xc7) == 0x44 && code[3] >> 6 == 0 &&
			    code[3] >> 3 != STACK_POINTER && code[4] == offset)
				return true;
	}
	return false;
}

bool getter_multiplies(const struct getter *getter, size_t position, uint32_t factor)
{
	return is_wide(getter, position) && getter->code[position + 1] == OP_MULTIPLY &&
	       getter->code[position + 2] >> 6 == 3 &&
	       (uint32_t)word_at(getter->code + position + 3) == factor;
}
