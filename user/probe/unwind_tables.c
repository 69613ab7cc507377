/* Reads .eh_frame and .gcc_except_table; libdw gives neither a record's bounds nor its LSDA. */
#include "probe/unwind_tables.h"

#include <dwarf.h>
#include <stdlib.h>

#include "model/alloc.h"

#define DWARF_RSP 7
#define BASE_UNKNOWN UINT64_MAX
#define INDEX_ENTRY_SIZE 8

static uint64_t read_pointer(struct cursor *cursor, unsigned int encoding)
{
	uint64_t place = cursor->address, value = 0;

	switch (encoding & 0x0f) {
	case DW_EH_PE_absptr:
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		value = cursor_unsigned(cursor, 8);
		break;
	case DW_EH_PE_udata2:
	case DW_EH_PE_udata4:
		value = cursor_unsigned(cursor, (encoding & 0x0f) == DW_EH_PE_udata2 ? 2 : 4);
		break;
	case DW_EH_PE_sdata2:
	case DW_EH_PE_sdata4:
		value = cursor_signed(cursor, (encoding & 0x0f) == DW_EH_PE_sdata2 ? 2 : 4);
		break;
	case DW_EH_PE_uleb128:
		value = cursor_uleb(cursor);
		break;
	case DW_EH_PE_sleb128:
		value = cursor_sleb(cursor);
		break;
	default:
		*cursor = (struct cursor){ .failed = true };
	}
	if ((encoding & 0x70) > DW_EH_PE_pcrel)
		*cursor = (struct cursor){ .failed = true };
	return value && (encoding & DW_EH_PE_pcrel) ? place + value : value;
}

static struct cursor take_record(struct cursor *section)
{
	return cursor_take(section, cursor_unsigned(section, 4));
}

static struct cursor take_block(struct cursor *cursor)
{
	return cursor_take(cursor, cursor_uleb(cursor));
}

static bool read_record(struct image *image, uint64_t address, struct unwind_record *record)
{
	struct cursor at = image_at(image, address), fde = take_record(&at), cie, data = { 0 };
	uint64_t back = cursor_unsigned(&fde, 4);
	unsigned int code_encoding = DW_EH_PE_absptr, lsda_encoding = DW_EH_PE_omit, version;
	const char *augmentation;

	at = image_at(image, address + 4 - back);
	cie = take_record(&at);
	if (back == 0 || cursor_unsigned(&cie, 4) != 0)
		return false;
	version = cursor_unsigned(&cie, 1);
	augmentation = cursor_string(&cie);
	*record = (struct unwind_record){ .code_factor = cursor_uleb(&cie) };
	record->data_factor = cursor_sleb(&cie);
	if (version == 1)
		cursor_take(&cie, 1);
	else
		cursor_uleb(&cie);
	for (const char *letter = augmentation; *letter; letter++) {
		if (*letter == 'z')
			data = take_block(&cie);
		else if (*letter == 'R')
			code_encoding = cursor_unsigned(&data, 1);
		else if (*letter == 'L')
			lsda_encoding = cursor_unsigned(&data, 1);
		else if (*letter == 'P')
			read_pointer(&data, cursor_unsigned(&data, 1));
		else if (*letter != 'S')
			return false;
	}

	record->start = read_pointer(&fde, code_encoding);
	record->end = record->start + read_pointer(&fde, code_encoding & 0x0f);
	if (augmentation[0] == 'z' && !data.failed) {
		data = take_block(&fde);
		if (lsda_encoding != DW_EH_PE_omit)
			record->lsda = read_pointer(&data, lsda_encoding);
	}
	record->common = cie;
	record->program = fde;
	return !cie.failed && !fde.failed && !data.failed;
}

static bool read_index(struct unwind_tables *tables)
{
	const Elf64_Phdr *segment = image_segment_of_type(tables->image, PT_GNU_EH_FRAME);
	unsigned int frame_encoding, count_encoding;
	struct cursor header;
	uint64_t count;

	if (!segment)
		return false;
	header = image_at(tables->image, segment->p_vaddr);
	if (cursor_unsigned(&header, 1) != 1)
		return false;
	frame_encoding = cursor_unsigned(&header, 1);
	count_encoding = cursor_unsigned(&header, 1);
	if (cursor_unsigned(&header, 1) != (DW_EH_PE_datarel | DW_EH_PE_sdata4))
		return false;
	read_pointer(&header, frame_encoding);
	count = read_pointer(&header, count_encoding);
	if (header.failed || count > header.left / INDEX_ENTRY_SIZE)
		return false;
	tables->header = segment->p_vaddr;
	tables->index = header;
	tables->count = count;
	return true;
}

static int compare_entries(const void *left, const void *right)
{
	const struct unwind_entry *a = left, *b = right;

	return (a->start > b->start) - (a->start < b->start);
}

void unwind_tables_init(struct unwind_tables *tables, struct image *image)
{
	const Elf64_Shdr *header;
	struct cursor section;

	*tables = (struct unwind_tables){ .image = image };
	if (read_index(tables) || !(header = image_section(image, ".eh_frame")))
		return;
	section = image_at(image, header->sh_addr);
	section = cursor_take(&section, header->sh_size);
	for (; section.left; take_record(&section)) {
		struct unwind_record record;

		if (read_record(image, section.address, &record))
			*ARRAY_PUSH(tables->entries, tables->count, tables->capacity) =
				(struct unwind_entry){ record.start, section.address };
	}
	if (tables->entries)
		qsort(tables->entries, tables->count, sizeof(*tables->entries), compare_entries);
}

void unwind_tables_clear(struct unwind_tables *tables)
{
	free(tables->entries);
}

static struct unwind_entry entry_at(const struct unwind_tables *tables, size_t number)
{
	struct cursor index = tables->index;
	struct unwind_entry entry;

	if (tables->entries)
		return tables->entries[number];
	cursor_take(&index, number * INDEX_ENTRY_SIZE);
	entry.start = tables->header + cursor_signed(&index, 4);
	entry.record = tables->header + cursor_signed(&index, 4);
	return entry;
}

bool unwind_tables_find(struct unwind_tables *tables, uint64_t address,
			struct unwind_record *record)
{
	size_t low = 0, high = tables->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (entry_at(tables, middle).start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low > 0 && read_record(tables->image, entry_at(tables, low - 1).record, record) &&
	       record->start <= address && address < record->end;
}

struct frame_state {
	struct frame_rule rule, remembered[8];
	size_t depth;
};

/* Skips an instruction that describes a saved register. False for any other. */
static bool skip_register_rule(struct cursor *program, unsigned int opcode)
{
	switch (opcode & 0xc0 ? opcode & 0xc0 : opcode) {
	case DW_CFA_nop:
	case DW_CFA_restore:
		return true;
	case DW_CFA_offset_extended:
	case DW_CFA_offset_extended_sf:
	case DW_CFA_register:
	case DW_CFA_val_offset:
	case DW_CFA_val_offset_sf:
		cursor_uleb(program);
		cursor_uleb(program);
		return true;
	case DW_CFA_offset:
	case DW_CFA_restore_extended:
	case DW_CFA_undefined:
	case DW_CFA_same_value:
	case DW_CFA_GNU_args_size:
		cursor_uleb(program);
		return true;
	case DW_CFA_expression:
	case DW_CFA_val_expression:
		cursor_uleb(program);
		take_block(program);
		return true;
	default:
		return false;
	}
}

static bool step_frame(struct frame_state *state, struct cursor *program,
		       const struct unwind_record *record)
{
	unsigned int opcode = cursor_unsigned(program, 1);
	struct frame_rule *rule = &state->rule;

	switch (opcode & 0xc0 ? opcode & 0xc0 : opcode) {
	case DW_CFA_advance_loc:
		rule->start += (opcode & 0x3f) * record->code_factor;
		return true;
	case DW_CFA_advance_loc1:
	case DW_CFA_advance_loc2:
	case DW_CFA_advance_loc4:
		rule->start += cursor_unsigned(program, 1U << (opcode - DW_CFA_advance_loc1)) *
			       record->code_factor;
		return true;
	case DW_CFA_def_cfa:
		rule->base = cursor_uleb(program);
		rule->offset = cursor_uleb(program);
		return true;
	case DW_CFA_def_cfa_sf:
		rule->base = cursor_uleb(program);
		rule->offset = (uint64_t)cursor_sleb(program) * record->data_factor;
		return true;
	case DW_CFA_def_cfa_register:
		rule->base = cursor_uleb(program);
		return true;
	case DW_CFA_def_cfa_offset:
		rule->offset = cursor_uleb(program);
		return true;
	case DW_CFA_def_cfa_offset_sf:
		rule->offset = (uint64_t)cursor_sleb(program) * record->data_factor;
		return true;
	case DW_CFA_def_cfa_expression:
		take_block(program);
		rule->base = BASE_UNKNOWN;
		return true;
	case DW_CFA_remember_state:
		if (state->depth == ARRAY_SIZE(state->remembered))
			return false;
		state->remembered[state->depth++] = *rule;
		return true;
	case DW_CFA_restore_state:
		if (state->depth == 0)
			return false;
		state->remembered[--state->depth].start = rule->start;
		*rule = state->remembered[state->depth];
		return true;
	default:
		return skip_register_rule(program, opcode);
	}
}

static void read_rules(struct unwind_details *details, const struct unwind_record *record)
{
	struct frame_state state = { .rule = { .start = record->start, .base = BASE_UNKNOWN } };
	struct cursor programs[] = { record->common, record->program };
	bool understood = true;

	for (size_t i = 0; i < ARRAY_SIZE(programs); i++) {
		while (understood && programs[i].left) {
			struct frame_rule before = state.rule;

			understood =
				step_frame(&state, &programs[i], record) && !programs[i].failed;
			if (state.rule.start != before.start)
				*ARRAY_PUSH(details->rules, details->rule_count,
					    details->rule_capacity) = before;
		}
	}
	if (!understood)
		state.rule.base = BASE_UNKNOWN;
	*ARRAY_PUSH(details->rules, details->rule_count, details->rule_capacity) = state.rule;
}

static bool read_landings(struct unwind_details *details, struct cursor lsda,
			  const struct unwind_record *record)
{
	unsigned int encoding = cursor_unsigned(&lsda, 1);
	uint64_t pads = encoding == DW_EH_PE_omit ? record->start : read_pointer(&lsda, encoding);
	uint64_t last_end = record->start;
	struct cursor table;

	if (cursor_unsigned(&lsda, 1) != DW_EH_PE_omit)
		cursor_uleb(&lsda);
	encoding = cursor_unsigned(&lsda, 1);
	for (table = take_block(&lsda); table.left;) {
		uint64_t start = record->start + read_pointer(&table, encoding);
		uint64_t end = start + read_pointer(&table, encoding);
		uint64_t pad = read_pointer(&table, encoding);

		cursor_uleb(&table);
		if (start < last_end || end < start || end > record->end)
			return false;
		last_end = end;
		if (pad)
			*ARRAY_PUSH(details->landings, details->landing_count,
				    details->landing_capacity) =
				(struct landing){ start, end, pads + pad };
	}
	return !table.failed;
}

bool unwind_details_read(struct unwind_details *details, struct image *image,
			 const struct unwind_record *record)
{
	*details = (struct unwind_details){ 0 };
	read_rules(details, record);
	return !record->lsda || read_landings(details, image_at(image, record->lsda), record);
}

void unwind_details_clear(struct unwind_details *details)
{
	free(details->rules);
	free(details->landings);
}

int32_t unwind_height(const struct unwind_details *details, uint64_t address)
{
	size_t low = 0, high = details->rule_count;
	const struct frame_rule *rule;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (details->rules[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	if (low == 0)
		return HEIGHT_UNKNOWN;
	rule = &details->rules[low - 1];
	if (rule->base != DWARF_RSP || rule->offset > INT32_MAX)
		return HEIGHT_UNKNOWN;
	return (int32_t)rule->offset - 8;
}

static int compare_landing(const void *key, const void *element)
{
	const struct landing *landing = element;
	uint64_t address = *(const uint64_t *)key;

	return (address >= landing->end) - (address < landing->start);
}

const struct landing *unwind_landing(const struct unwind_details *details, uint64_t address)
{
	if (!details->landings)
		return NULL;
	return bsearch(&address, details->landings, details->landing_count,
		       sizeof(*details->landings), compare_landing);
}
