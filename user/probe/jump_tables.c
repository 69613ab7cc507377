/* Recognises jump tables by searching backwards for their address and for the bound on the index.
 */
#include "probe/jump_tables.h"

#include <stdlib.h>

#include "model/alloc.h"

#define MAX_ENTRIES 4096
#define MAX_DEFINITIONS 16
#define MAX_COPIES 4
#define MAX_BOUND_STEPS 2000
#define MAX_BOUND_DEPTH 200
#define MAX_FLAG_DISTANCE 32

#define CALLEE_SAVED \
	(GPR_BIT(RBX) | GPR_BIT(RBP) | GPR_BIT(R12) | GPR_BIT(R13) | GPR_BIT(R14) | GPR_BIT(R15))

/* The instructions that can have set a register last. */
struct definitions {
	uint32_t nodes[MAX_DEFINITIONS];
	size_t count;
	bool from_caller, from_callee, too_many;
};

static const struct instruction *instruction_of(const struct flow *flow, uint32_t node)
{
	return &flow->nodes[node].instruction;
}

static struct definitions definitions_of(struct flow *flow, uint32_t user, enum gpr gpr)
{
	struct definitions found = { 0 };
	size_t count = 0, capacity = 0;
	uint32_t *pending = NULL, mark = ++flow->last_mark;

	*ARRAY_PUSH(pending, count, capacity) = user;
	while (count) {
		uint32_t node = pending[--count];

		found.from_caller |= node == FLOW_ENTRY;
		for (uint32_t edge = flow->nodes[node].edges; edge; edge = flow->edges[edge].next) {
			uint32_t from = flow->edges[edge].from;
			const struct instruction *instruction = instruction_of(flow, from);

			if (flow->nodes[from].mark == mark)
				continue;
			flow->nodes[from].mark = mark;
			if (instruction->operation == OP_CALL && !(GPR_BIT(gpr) & CALLEE_SAVED))
				found.from_callee = true;
			else if (!(instruction->writes & GPR_BIT(gpr)))
				*ARRAY_PUSH(pending, count, capacity) = from;
			else if (found.count < MAX_DEFINITIONS)
				found.nodes[found.count++] = from;
			else
				found.too_many = true;
		}
	}
	free(pending);
	return found;
}

static bool is_copy(const struct instruction *instruction)
{
	return instruction->operation == OP_MOVE && instruction->second.kind == OPERAND_REGISTER &&
	       instruction->second.size >= 4;
}

/* The one instruction that made the register's value, looking through copies; or 0. */
static uint32_t source_of(struct flow *flow, uint32_t node, enum gpr gpr)
{
	for (int copies = 0; copies < MAX_COPIES; copies++) {
		struct definitions found = definitions_of(flow, node, gpr);

		if (found.count != 1 || found.from_caller || found.from_callee)
			break;
		node = found.nodes[0];
		if (!is_copy(instruction_of(flow, node)))
			return node;
		gpr = instruction_of(flow, node)->second.base;
	}
	return 0;
}

/* The address that the register holds on every path, or 0. */
// NOLINTNEXTLINE(misc-no-recursion): at most MAX_COPIES deep
static uint64_t constant_in(struct flow *flow, uint32_t node, enum gpr gpr, int copies)
{
	struct definitions found;
	uint64_t constant = 0;

	if (gpr >= GPR_NONE || copies == MAX_COPIES)
		return 0;
	found = definitions_of(flow, node, gpr);
	if (found.from_caller || found.from_callee || found.too_many)
		return 0;
	for (size_t i = 0; i < found.count; i++) {
		const struct instruction *instruction = instruction_of(flow, found.nodes[i]);
		const struct operand *source = &instruction->second;
		uint64_t value = 0;

		if ((instruction->operation == OP_LEA && operand_is_fixed(source)) ||
		    (instruction->operation == OP_MOVE && source->kind == OPERAND_CONSTANT))
			value = source->value;
		else if (is_copy(instruction))
			value = constant_in(flow, found.nodes[i], source->base, copies + 1);
		if (!value || (i > 0 && value != constant) || instruction->first.size < 4)
			return 0;
		constant = value;
	}
	return constant;
}

/* Where the index is at some point of a path, and what a later check found out about another place.
 */
struct trail {
	struct operand index, checked;
	uint64_t checked_count;
	unsigned int shift; /* to the right, between here and the table */
};

struct bound_search {
	struct flow *flow;
	int steps;
};

static bool is_same_place(const struct operand *a, const struct operand *b)
{
	return a->kind == b->kind && a->base == b->base && a->base != GPR_OTHER &&
	       (a->kind == OPERAND_REGISTER || (a->kind == OPERAND_MEMORY && a->index == b->index &&
						a->scale == b->scale && a->value == b->value));
}

static bool changes(const struct instruction *instruction, const struct operand *place)
{
	uint32_t used = GPR_BIT(place->base) | GPR_BIT(place->index);

	if (instruction->operation == OP_CALL)
		return place->kind == OPERAND_MEMORY || !(used & CALLEE_SAVED);
	return (instruction->writes & used) ||
	       (instruction->operation != OP_CMP && instruction->operation != OP_TEST &&
		instruction->operation != OP_PUSH && is_same_place(&instruction->first, place));
}

/* The comparison with a constant whose flags the branch tests, or 0. */
static uint32_t comparison_of(const struct flow *flow, uint32_t node)
{
	for (int distance = 0; distance < MAX_FLAG_DISTANCE; distance++) {
		const struct flow_edge *edge = &flow->edges[flow->nodes[node].edges];
		const struct instruction *instruction = instruction_of(flow, edge->from);

		if (!edge->from || edge->next)
			break;
		node = edge->from;
		if (instruction->operation == OP_CMP || instruction->operation == OP_SUB)
			return instruction->second.kind == OPERAND_CONSTANT ? node : 0;
		if (!instruction->keeps_flags)
			break;
	}
	return 0;
}

/* How many values pass the branch along this edge, or 0. */
static uint64_t count_passing(const struct flow *flow, const struct flow_edge *edge,
			      uint32_t comparison)
{
	const struct instruction *compare = instruction_of(flow, comparison);
	enum condition condition = instruction_of(flow, edge->from)->condition;
	uint64_t limit = compare->second.value;
	bool taken = edge->kind == EDGE_JUMP;

	if (compare->first.size == 1)
		limit &= 0xff;
	if (condition == (taken ? IF_NOT_ABOVE : IF_ABOVE))
		return limit + 1;
	return condition == (taken ? IF_BELOW : IF_NOT_BELOW) ? limit : 0;
}

/* Carries the trail back over an instruction. Returns false where it ends, with its count or 0. */
static bool step_back(struct trail *trail, const struct instruction *instruction, uint64_t *count)
{
	const struct operand *source = &instruction->second;
	bool moves = instruction->operation == OP_MOVE && source->kind != OPERAND_CONSTANT;

	if (trail->checked.kind != OPERAND_NONE && changes(instruction, &trail->checked))
		trail->checked = moves && is_same_place(&instruction->first, &trail->checked)
					 ? *source
					 : (struct operand){ 0 };
	if (!changes(instruction, &trail->index))
		return true;
	if (!is_same_place(&instruction->first, &trail->index))
		return false;
	if (moves) {
		trail->index = *source;
		return true;
	}
	if (instruction->operation == OP_SHR && source->kind == OPERAND_CONSTANT &&
	    source->value < 32 - trail->shift) {
		trail->shift += source->value;
		return true;
	}
	if (source->kind == OPERAND_CONSTANT &&
	    (instruction->operation == OP_AND || instruction->operation == OP_MOVE))
		*count = (source->value >> trail->shift) + 1;
	return false;
}

/*
 * How many values the index can have on reaching `node`, or 0. `comparison` is one that lies ahead
 * on the way back, and `passing` the number of values that it lets through.
 */
// NOLINTNEXTLINE(misc-no-recursion): at most MAX_BOUND_DEPTH deep
static uint64_t count_before(struct bound_search *search, uint32_t node, struct trail trail,
			     uint32_t comparison, uint64_t passing, int depth)
{
	const struct flow *flow = search->flow;
	uint64_t most = 0;

	if (node == FLOW_ENTRY || depth == MAX_BOUND_DEPTH || ++search->steps > MAX_BOUND_STEPS)
		return 0;
	for (uint32_t number = flow->nodes[node].edges; number; number = flow->edges[number].next) {
		const struct flow_edge *edge = &flow->edges[number];
		const struct instruction *instruction = instruction_of(flow, edge->from);
		uint32_t ahead = comparison;
		uint64_t count = 0, through = passing;
		struct trail next = trail;

		if (!ahead && instruction->condition != IF_OTHER &&
		    (ahead = comparison_of(flow, edge->from)))
			through = count_passing(flow, edge, ahead);
		if (step_back(&next, instruction, &count)) {
			if (edge->from == ahead && through) {
				next.checked = instruction->first;
				next.checked_count = through;
			}
			if (is_same_place(&next.index, &next.checked))
				count = ((next.checked_count - 1) >> next.shift) + 1;
			else
				count = count_before(search, edge->from, next,
						     edge->from == ahead ? 0 : ahead, through,
						     depth + 1);
		}
		if (count == 0)
			return 0;
		most = count > most ? count : most;
	}
	return most;
}

/* An entry of a table is read from `address + index * entry_size`. */
struct table_read {
	uint64_t address;
	uint32_t node; /* at which `index` holds the index */
	enum gpr index;
};

static bool find_scaled_index(struct flow *flow, uint32_t node, enum gpr gpr, unsigned int scale,
			      struct table_read *read)
{
	uint32_t source = source_of(flow, node, gpr);
	const struct instruction *lea = instruction_of(flow, source);

	read->node = source;
	read->index = lea->second.index;
	return lea->operation == OP_LEA && lea->second.base == GPR_NONE &&
	       lea->second.scale == scale && lea->second.value == 0;
}

/* Unoptimised gcc at a fixed address: "shl $3, index; add $table, index; mov (index), target". */
static bool find_computed_read(struct flow *flow, uint32_t node, const struct operand *memory,
			       struct table_read *read)
{
	uint32_t sum = source_of(flow, node, memory->base), product;
	const struct instruction *add = instruction_of(flow, sum), *shift;

	if (memory->size != 8 || add->operation != OP_ADD || add->second.kind != OPERAND_CONSTANT)
		return false;
	product = source_of(flow, sum, add->first.base);
	shift = instruction_of(flow, product);
	*read = (struct table_read){ add->second.value + memory->value, product,
				     shift->first.base };
	return shift->operation == OP_SHL && shift->second.kind == OPERAND_CONSTANT &&
	       shift->second.value == 3;
}

static bool find_table_read(struct flow *flow, uint32_t node, const struct operand *memory,
			    struct table_read *read)
{
	uint64_t base;

	if (memory->kind != OPERAND_MEMORY || memory->thread_local)
		return false;
	if (memory->index >= GPR_NONE)
		return memory->base < GPR_NONE && find_computed_read(flow, node, memory, read);
	base = constant_in(flow, node, memory->base, 0);
	*read = (struct table_read){ base + memory->value, node, memory->index };
	if (memory->scale == memory->size)
		return base || memory->base == GPR_NONE;
	if (memory->scale != 1)
		return false;
	/* Unoptimised code scales the index beforehand, and has it in either register. */
	if (base)
		return find_scaled_index(flow, node, memory->index, memory->size, read);
	base = constant_in(flow, node, memory->index, 0);
	read->address += base;
	return base && find_scaled_index(flow, node, memory->base, memory->size, read);
}

static enum jump_kind bound_table(struct flow *flow, const struct table_read *read,
				  struct jump_table *table)
{
	struct trail trail = {
		.index = { .kind = OPERAND_REGISTER, .base = read->index, .index = GPR_NONE }
	};
	const Elf64_Phdr *segment = image_segment(&flow->map->image, read->address);
	struct bound_search search = { flow, 0 };

	table->address = read->address;
	table->count = count_before(&search, read->node, trail, 0, 0, 0);
	/* What is writable is changed by the loader's relocations, or by the program. */
	if (!segment || (segment->p_flags & PF_W) || table->count == 0 ||
	    table->count > MAX_ENTRIES ||
	    table->count * table->entry_size > image_at(&flow->map->image, read->address).left)
		return JUMP_UNKNOWN;
	return JUMP_TABLE;
}

/* Position-independent code adds a 32-bit entry to a fixed origin. */
static enum jump_kind classify_sum(struct flow *flow, uint32_t sum, struct jump_table *table)
{
	const struct instruction *instruction = instruction_of(flow, sum);
	const struct operand *source = &instruction->second;
	enum gpr terms[2] = { instruction->first.base, source->base };

	if (instruction->operation == OP_LEA && source->scale == 1 && source->value == 0)
		terms[0] = source->index;
	else if (instruction->operation != OP_ADD || source->kind != OPERAND_REGISTER)
		return JUMP_UNKNOWN;
	for (int i = 0; i < 2; i++) {
		uint32_t node = source_of(flow, sum, terms[i]);
		const struct instruction *load = instruction_of(flow, node);
		struct table_read read;

		if (load->operation != OP_MOVE || load->second.size != 4 ||
		    !find_table_read(flow, node, &load->second, &read))
			continue;
		table->entry_size = 4;
		table->origin = constant_in(flow, sum, terms[!i], 0);
		return table->origin ? bound_table(flow, &read, table) : JUMP_UNKNOWN;
	}
	return JUMP_UNKNOWN;
}

static enum jump_kind classify_load(struct flow *flow, uint32_t node, const struct operand *memory,
				    struct jump_table *table)
{
	struct table_read read;

	if (operand_is_fixed(memory))
		return JUMP_SLOT;
	if (!find_table_read(flow, node, memory, &read))
		return JUMP_POINTER;
	table->entry_size = 8;
	return bound_table(flow, &read, table);
}

/* Whether the register holds, on every path, a pointer that this code did not compute. */
// NOLINTNEXTLINE(misc-no-recursion): at most MAX_COPIES deep
static bool holds_pointer(struct flow *flow, uint32_t user, enum gpr gpr, int copies)
{
	struct definitions found = definitions_of(flow, user, gpr);

	for (size_t i = 0; i < found.count; i++) {
		const struct instruction *instruction = instruction_of(flow, found.nodes[i]);
		const struct operand *source = &instruction->second;
		struct table_read read;

		if (is_copy(instruction)) {
			if (copies == MAX_COPIES ||
			    !holds_pointer(flow, found.nodes[i], source->base, copies + 1))
				return false;
		} else if (instruction->operation == OP_LEA) {
			if (!operand_is_fixed(source) ||
			    !code_map_is_start(flow->map, source->value))
				return false;
		} else if (instruction->operation == OP_ADD || instruction->operation == OP_SUB ||
			   find_table_read(flow, found.nodes[i], source, &read)) {
			return false;
		}
	}
	return !found.too_many;
}

enum jump_kind jump_classify(struct flow *flow, uint32_t jump, struct jump_table *table)
{
	const struct operand *target = &instruction_of(flow, jump)->first;
	const struct instruction *maker;
	uint32_t source;

	*table = (struct jump_table){ 0 };
	if (target->kind == OPERAND_MEMORY)
		return classify_load(flow, jump, target, table);
	source = source_of(flow, jump, target->base);
	maker = instruction_of(flow, source);
	if (maker->operation == OP_MOVE && maker->second.kind == OPERAND_MEMORY)
		return classify_load(flow, source, &maker->second, table);
	if (holds_pointer(flow, jump, target->base, 0))
		return JUMP_POINTER;
	return classify_sum(flow, source, table);
}

uint64_t jump_table_target(struct image *image, const struct jump_table *table, uint64_t number)
{
	struct cursor entry = image_at(image, table->address + number * table->entry_size);

	return table->origin + cursor_signed(&entry, table->entry_size);
}
