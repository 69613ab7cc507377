/* Tells which calls never return, by the callee's name or by its having no way out. */
#include "probe/noreturn.h"

#include <stdlib.h>
#include <string.h>

#include "model/alloc.h"
#include "model/table.h"

/* Wrappers of abort() and throw are short, and decoding every callee would be slow. */
#define MAX_WRAPPER_BYTES 512

/* Of a callee, or of the GOT slot that holds one. */
struct verdict {
	uint64_t address;
	bool never_returns;
	UT_hash_handle hh;
};

struct noreturn {
	struct code_map *map;
	struct verdict *verdicts;
};

static bool is_listed(const char *name)
{
	static const char *const names[] = {
		"_Exit",
		"_Unwind_Resume",
		"_ZSt9terminatev",
		"__assert",
		"__assert_fail",
		"__assert_perror_fail",
		"__chk_fail",
		"__cxa_bad_cast",
		"__cxa_bad_typeid",
		"__cxa_call_terminate",
		"__cxa_call_unexpected",
		"__cxa_rethrow",
		"__cxa_throw",
		"__cxa_throw_bad_array_new_length",
		"__fortify_fail",
		"__libc_fatal",
		"__longjmp_chk",
		"__stack_chk_fail",
		"_exit",
		"_longjmp",
		"abort",
		"exit",
		"longjmp",
		"pthread_exit",
		"quick_exit",
		"siglongjmp",
	};
	/* Mangled names, without their parameters. */
	static const char *const prefixes[] = {
		"_ZSt17rethrow_exception",
		"_ZN3c106detail14torchCheckFail",
		"_ZN3c106detail23torchInternalAssertFail",
	};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (strcmp(name, names[i]) == 0)
			return true;
	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (strncmp(name, prefixes[i], strlen(prefixes[i])) == 0)
			return true;
	/* std::__throw_length_error() and its kind */
	return strncmp(name, "_ZSt", 4) == 0 &&
	       strncmp(name + 4 + strspn(name + 4, "0123456789"), "__throw_", 8) == 0;
}

static void remember(struct noreturn *noreturn, uint64_t address, bool never_returns)
{
	struct verdict *verdict = alloc_zeroed(1, sizeof(*verdict));

	verdict->address = address;
	verdict->never_returns = never_returns;
	HASH_ADD(hh, noreturn->verdicts, address, sizeof(address), verdict);
}

static uint64_t dynamic_value(struct image *image, uint64_t tag)
{
	const Elf64_Phdr *segment = image_segment_of_type(image, PT_DYNAMIC);
	struct cursor entries = segment ? image_at(image, segment->p_vaddr) : (struct cursor){ 0 };

	for (uint64_t found; (found = cursor_unsigned(&entries, 8)) != DT_NULL;
	     cursor_take(&entries, 8))
		if (found == tag)
			return cursor_unsigned(&entries, 8);
	return 0;
}

static void read_slots(struct noreturn *noreturn, uint64_t table_tag, uint64_t size_tag)
{
	struct image *image = &noreturn->map->image;
	uint64_t symbols = dynamic_value(image, DT_SYMTAB),
		 strings = dynamic_value(image, DT_STRTAB);
	struct cursor table = image_at(image, dynamic_value(image, table_tag));

	table = cursor_take(&table, dynamic_value(image, size_tag));
	while (table.left >= sizeof(Elf64_Rela)) {
		Elf64_Rela relocation;
		struct cursor symbol, name;

		memcpy(&relocation, cursor_take(&table, sizeof(relocation)).bytes,
		       sizeof(relocation));
		if (ELF64_R_TYPE(relocation.r_info) != R_X86_64_JUMP_SLOT &&
		    ELF64_R_TYPE(relocation.r_info) != R_X86_64_GLOB_DAT)
			continue;
		symbol = image_at(image,
				  symbols + ELF64_R_SYM(relocation.r_info) * sizeof(Elf64_Sym));
		name = image_at(image, strings + cursor_unsigned(&symbol, 4));
		if (is_listed(cursor_string(&name)))
			remember(noreturn, relocation.r_offset, true);
	}
}

struct noreturn *noreturn_new(struct code_map *map)
{
	struct noreturn *noreturn = alloc_zeroed(1, sizeof(*noreturn));

	noreturn->map = map;
	read_slots(noreturn, DT_JMPREL, DT_PLTRELSZ);
	read_slots(noreturn, DT_RELA, DT_RELASZ);
	return noreturn;
}

void noreturn_free(struct noreturn *noreturn)
{
	struct verdict *verdict, *next;

	if (!noreturn)
		return;
	HASH_ITER(hh, noreturn->verdicts, verdict, next) {
		HASH_REMOVE(noreturn->verdicts, verdict);
		free(verdict);
	}
	free(noreturn);
}

static bool has_listed_name(const struct code_map *map, uint64_t address)
{
	for (size_t i = code_map_symbol_from(map, address);
	     i < map->symbol_count && map->symbols[i].address == address; i++)
		if (is_listed(map->symbols[i].symbol))
			return true;
	return false;
}

/* No ret, no jump out, and no falling off the end. A landing pad lies within the same extent. */
static bool has_no_way_out(struct code_map *map, uint64_t address)
{
	struct instruction instruction = { 0 };
	struct extent extent;

	if (!code_map_extent(map, address, &extent) ||
	    extent.end - extent.start > MAX_WRAPPER_BYTES)
		return false;
	for (address = extent.start; address < extent.end; address += instruction.size) {
		uint64_t target;

		if (!code_map_decode(map, address, &instruction) ||
		    instruction.operation == OP_RETURN || instruction.operation == OP_FAR)
			return false;
		target = instruction_target(&instruction);
		if ((instruction.operation == OP_JUMP || instruction.operation == OP_BRANCH) &&
		    (target < extent.start || target >= extent.end))
			return false;
	}
	return instruction.operation == OP_CALL || instruction.operation == OP_TRAP ||
	       instruction.operation == OP_JUMP;
}

bool noreturn_call(struct noreturn *noreturn, const struct instruction *call)
{
	uint64_t callee = instruction_target(call);
	uint64_t slot = operand_is_fixed(&call->first) ? call->first.value
						       : code_map_stub_slot(noreturn->map, callee);
	uint64_t key = slot ? slot : callee;
	struct verdict *verdict;
	bool never_returns;

	HASH_FIND(hh, noreturn->verdicts, &key, sizeof(key), verdict);
	if (verdict || slot || !callee)
		return verdict && verdict->never_returns;
	never_returns =
		has_listed_name(noreturn->map, callee) || has_no_way_out(noreturn->map, callee);
	remember(noreturn, callee, never_returns);
	return never_returns;
}
