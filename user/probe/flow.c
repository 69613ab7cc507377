/* Follows control flow from a function's entry, through cold parts, tables and tail calls. */
#include "probe/flow.h"

#include <stdlib.h>
#include <string.h>

#include "model/alloc.h"
#include "probe/jump_tables.h"

#define MAX_NODES 200000
#define MAX_PARTS 128
#define MAX_TABLE_ROUNDS 32
#define MAX_PADDING 64

/* A function or a cold part that the flow has entered. Without known bounds, it is empty. */
struct flow_part {
	struct extent extent;
	struct unwind_details unwind;
	bool tail_called;
};

/* An edge that is yet to be followed. */
struct flow_step {
	uint64_t address;
	uint32_t from;
	enum edge_kind kind;
	struct stack_state stack;
};

static void doubt(struct flow *flow, uint32_t node, enum sites_refusal refusal)
{
	if (!flow->refusal)
		flow->refusal = refusal;
	if (!flow->own_refusal && (!node || !flow->parts[flow->nodes[node].part].tail_called))
		flow->own_refusal = refusal;
}

static uint32_t *slot_of(const struct flow *flow, uint64_t address)
{
	for (size_t i = address * 0x9e3779b97f4a7c15 >> 32;; i++) {
		uint32_t *slot = &flow->slots[i & (flow->slot_count - 1)];

		if (!*slot || flow->nodes[*slot].instruction.address == address)
			return slot;
	}
}

uint32_t flow_node_at(const struct flow *flow, uint64_t address)
{
	return *slot_of(flow, address);
}

bool flow_is_target(const struct flow *flow, uint32_t node)
{
	for (uint32_t edge = flow->nodes[node].edges; edge; edge = flow->edges[edge].next)
		if (flow->edges[edge].kind != EDGE_NEXT)
			return true;
	return false;
}

static void resize_slots(struct flow *flow, size_t count)
{
	free(flow->slots);
	flow->slots = alloc_zeroed(count, sizeof(*flow->slots));
	flow->slot_count = count;
	for (uint32_t node = FLOW_ENTRY; node < flow->node_count; node++)
		*slot_of(flow, flow->nodes[node].instruction.address) = node;
}

static bool holds(struct extent extent, uint64_t address)
{
	return address >= extent.start && address < extent.end;
}

static int32_t raised(int32_t height, uint64_t by)
{
	int64_t sum = (int64_t)((uint64_t)height + by);

	return height == HEIGHT_UNKNOWN || sum != (int32_t)sum ? HEIGHT_UNKNOWN : (int32_t)sum;
}

/* The height of the address that a mov or lea yields. */
static int32_t height_of_source(const struct instruction *instruction, struct stack_state stack)
{
	const struct operand *source = &instruction->second;
	bool copies = instruction->operation == OP_MOVE && source->kind == OPERAND_REGISTER;

	if ((!copies && instruction->operation != OP_LEA) || source->index != GPR_NONE ||
	    (source->base != RSP && source->base != RBP))
		return HEIGHT_UNKNOWN;
	return raised(source->base == RSP ? stack.height : stack.frame, -source->value);
}

static struct stack_state stack_after(const struct flow *flow, const struct flow_node *node)
{
	const struct instruction *instruction = &node->instruction;
	bool by_constant = instruction->second.kind == OPERAND_CONSTANT;
	struct stack_state stack = node->stack;
	int32_t described;

	if (instruction->writes & GPR_BIT(RBP))
		stack.frame = height_of_source(instruction, node->stack);
	if (instruction->operation == OP_CALL) {
		/* The path here may have led through a call that does not in fact return. */
		described = unwind_height(&flow->parts[node->part].unwind, instruction->address);
		stack.height = described > 0 ? described : stack.height;
	} else if (instruction->operation == OP_LEAVE) {
		stack = (struct stack_state){ raised(node->stack.frame, -8), HEIGHT_UNKNOWN };
	} else if (instruction->operation == OP_PUSH) {
		stack.height = raised(stack.height, 8);
	} else if (instruction->operation == OP_POP && !operand_is(&instruction->first, RSP)) {
		stack.height = raised(stack.height, -8);
	} else if (instruction->writes & GPR_BIT(RSP)) {
		if (instruction->operation == OP_SUB && by_constant)
			stack.height = raised(stack.height, instruction->second.value);
		else if (instruction->operation == OP_ADD && by_constant)
			stack.height = raised(stack.height, -instruction->second.value);
		else
			stack.height = height_of_source(instruction, node->stack);
	}
	return stack;
}

static bool is_at_entry_height(const struct flow *flow, uint32_t number)
{
	const struct flow_node *node = &flow->nodes[number];

	if (node->stack.height != HEIGHT_UNKNOWN)
		return node->stack.height == 0;
	return unwind_height(&flow->parts[node->part].unwind, node->instruction.address) == 0;
}

static void plan(struct flow *flow, uint32_t from, uint64_t address, enum edge_kind kind)
{
	struct flow_step step = { address, from, kind, stack_after(flow, &flow->nodes[from]) };

	/* The unwinder pops the arguments that were pushed for the call. */
	if (kind == EDGE_LANDING)
		step.stack.height = HEIGHT_UNKNOWN;
	*ARRAY_PUSH(flow->steps, flow->step_count, flow->step_capacity) = step;
}

static bool is_cold(const struct code_map *map, uint64_t address)
{
	size_t i = code_map_symbol_from(map, address);

	return i < map->symbol_count && map->symbols[i].address == address &&
	       strstr(map->symbols[i].symbol, ".cold");
}

/* Returns the number of the part that holds the step's target, or -1. */
static int enter_part(struct flow *flow, const struct flow_step *step)
{
	uint32_t from = flow->nodes[step->from].part;
	struct extent extent = { 0 };
	struct unwind_record record;
	struct flow_part *part;
	bool tail_called;

	if (step->from && holds(flow->parts[from].extent, step->address))
		return (int)from;
	if (!code_map_extent(flow->map, step->address, &extent) &&
	    holds(flow->given, step->address))
		extent = flow->given;
	for (size_t i = 0; i < flow->part_count; i++)
		if (flow->parts[i].extent.start == extent.start &&
		    flow->parts[i].extent.end == extent.end)
			return (int)i;
	if (flow->part_count == MAX_PARTS) {
		doubt(flow, step->from, SITES_TOO_LARGE);
		return -1;
	}
	tail_called = step->from &&
		      (flow->parts[from].tail_called ||
		       (step->address == extent.start && is_at_entry_height(flow, step->from) &&
			!is_cold(flow->map, step->address)));
	part = ARRAY_PUSH(flow->parts, flow->part_count, flow->part_capacity);
	*part = (struct flow_part){ .extent = extent, .tail_called = tail_called };
	if (unwind_tables_find(&flow->map->unwind, step->address, &record) &&
	    !unwind_details_read(&part->unwind, &flow->map->image, &record)) {
		part->unwind.landing_count = 0;
		doubt(flow, step->from, SITES_UNKNOWN_JUMP);
	}
	return (int)flow->part_count - 1;
}

/* The first address from `address` on that holds no nop, or `end`. */
static uint64_t skip_nops(struct flow *flow, uint64_t address, uint64_t end)
{
	struct instruction next;

	while (address < end && code_map_decode(flow->map, address, &next) &&
	       next.operation == OP_NOP)
		address += next.size;
	return address;
}

static void follow_call(struct flow *flow, uint32_t node)
{
	const struct instruction *call = &flow->nodes[node].instruction;
	const struct flow_part *part = &flow->parts[flow->nodes[node].part];
	uint64_t next = instruction_end(call), callee = instruction_target(call);

	if (noreturn_call(flow->noreturn, call))
		return;
	/* Without bounds, what follows may be data. So it may after a call that only fetches rip.
	 */
	if (part->extent.end == 0 ||
	    (holds(part->extent, callee) && !code_map_is_start(flow->map, callee))) {
		doubt(flow, node, SITES_UNKNOWN_JUMP);
		return;
	}
	/* A return cannot lead out of the function, or into code that has another frame. */
	if (skip_nops(flow, next, part->extent.end) < part->extent.end &&
	    unwind_height(&part->unwind, next) == unwind_height(&part->unwind, call->address))
		plan(flow, node, next, EDGE_NEXT);
}

/* Assembly may run on into another function, with only padding in between. */
static bool runs_on(struct flow *flow, uint64_t address)
{
	struct instruction next;
	struct extent extent;

	for (uint64_t end = address + MAX_PADDING; address < end; address += next.size) {
		if (code_map_extent(flow->map, address, &extent))
			return true;
		if (!code_map_decode(flow->map, address, &next) || next.operation != OP_NOP)
			break;
	}
	return false;
}

static void follow_next(struct flow *flow, uint32_t node)
{
	struct extent extent = flow->parts[flow->nodes[node].part].extent;
	uint64_t next = instruction_end(&flow->nodes[node].instruction);

	if (extent.end == 0 || next < extent.end || (next == extent.end && runs_on(flow, next)))
		plan(flow, node, next, EDGE_NEXT);
	else
		doubt(flow, node, SITES_UNDECODABLE);
}

static void leave(struct flow *flow, uint32_t node)
{
	flow->nodes[node].leaves = true;
	if (!is_at_entry_height(flow, node))
		doubt(flow, node, SITES_UNKNOWN_JUMP);
}

static void follow_jump(struct flow *flow, uint32_t node, uint64_t target)
{
	bool is_entry = target == flow->given.start;

	if (!is_entry && !holds(flow->parts[flow->nodes[node].part].extent, target) &&
	    code_map_stub_slot(flow->map, target)) {
		leave(flow, node);
		return;
	}
	if (is_entry && !is_at_entry_height(flow, node))
		doubt(flow, node, SITES_LOOP_AT_ENTRY);
	plan(flow, node, target, EDGE_JUMP);
}

static void follow_landing(struct flow *flow, uint32_t node)
{
	const struct instruction *instruction = &flow->nodes[node].instruction;
	const struct landing *landing =
		unwind_landing(&flow->parts[flow->nodes[node].part].unwind, instruction->address);

	/* With -fnon-call-exceptions, a range may hold no call. */
	if (landing &&
	    (instruction->operation == OP_CALL || instruction_end(instruction) == landing->end))
		plan(flow, node, landing->pad, EDGE_LANDING);
}

static void follow(struct flow *flow, uint32_t node)
{
	const struct instruction *instruction = &flow->nodes[node].instruction;

	follow_landing(flow, node);
	switch (instruction->operation) {
	case OP_RETURN:
		if (!is_at_entry_height(flow, node))
			doubt(flow, node, SITES_UNKNOWN_JUMP);
		break;
	case OP_TRAP:
		break;
	case OP_FAR:
		doubt(flow, node, SITES_UNKNOWN_JUMP);
		break;
	case OP_CALL:
		follow_call(flow, node);
		break;
	case OP_BRANCH:
		follow_jump(flow, node, instruction_target(instruction));
		follow_next(flow, node);
		break;
	case OP_JUMP:
		if (instruction->first.kind == OPERAND_CONSTANT)
			follow_jump(flow, node, instruction_target(instruction));
		break;
	default:
		follow_next(flow, node);
	}
}

static uint32_t add_node(struct flow *flow, const struct flow_step *step)
{
	struct flow_node node = { .stack = step->stack };
	uint32_t number = flow->node_count;
	int part;

	if (number > MAX_NODES) {
		doubt(flow, 0, SITES_TOO_LARGE);
		return 0;
	}
	if (!code_map_decode(flow->map, step->address, &node.instruction)) {
		doubt(flow, step->from, SITES_UNDECODABLE);
		return 0;
	}
	if ((part = enter_part(flow, step)) < 0)
		return 0;
	node.part = part;
	*ARRAY_PUSH(flow->nodes, flow->node_count, flow->node_capacity) = node;
	*slot_of(flow, step->address) = number;
	if (flow->node_count * 2 > flow->slot_count)
		resize_slots(flow, flow->slot_count * 4);
	follow(flow, number);
	return number;
}

static void take_steps(struct flow *flow)
{
	while (flow->step_count) {
		struct flow_step step = flow->steps[--flow->step_count];
		uint32_t node = flow_node_at(flow, step.address);

		if (!node)
			node = add_node(flow, &step);
		if (!node || !step.from)
			continue;
		*ARRAY_PUSH(flow->edges, flow->edge_count, flow->edge_capacity) =
			(struct flow_edge){ step.from, flow->nodes[node].edges, step.kind };
		flow->nodes[node].edges = flow->edge_count - 1;
	}
}

static bool is_indirect_jump(const struct flow_node *node)
{
	return node->instruction.operation == OP_JUMP &&
	       node->instruction.first.kind != OPERAND_CONSTANT;
}

static bool has_edge(const struct flow *flow, uint32_t from, uint64_t address)
{
	for (uint32_t edge = flow->nodes[flow_node_at(flow, address)].edges; edge;
	     edge = flow->edges[edge].next)
		if (flow->edges[edge].from == from)
			return true;
	return false;
}

/* Whether every instruction of the part is reached, so that no unknown label can hide in it. */
static bool is_covered(struct flow *flow, const struct flow_part *part)
{
	struct instruction gap;

	for (uint64_t address = part->extent.start; address < part->extent.end;) {
		uint32_t node = flow_node_at(flow, address);

		if (node)
			address = instruction_end(&flow->nodes[node].instruction);
		else if (code_map_decode(flow->map, address, &gap) &&
			 (gap.operation == OP_NOP || gap.operation == OP_TRAP))
			address += gap.size;
		else
			return false;
	}
	return part->extent.end != 0;
}

/* False if an entry of the table is no instruction. Nothing is followed then. */
static bool follow_table(struct flow *flow, uint32_t node, const struct jump_table *table)
{
	/* Clang points cases that cannot happen at the function's end. */
	uint64_t end = flow->parts[flow->nodes[node].part].extent.end;

	for (uint64_t i = 0; i < table->count; i++) {
		uint64_t target = jump_table_target(&flow->map->image, table, i);

		if (target != end && !flow_node_at(flow, target) &&
		    code_map_boundary(flow->map, target) != BOUNDARY_START)
			return false;
	}
	for (uint64_t i = 0; i < table->count; i++) {
		uint64_t target = jump_table_target(&flow->map->image, table, i);

		if ((target != end || code_map_is_start(flow->map, end)) &&
		    !has_edge(flow, node, target)) {
			plan(flow, node, target, EDGE_JUMP);
			take_steps(flow);
		}
	}
	return true;
}

/* A table's cases add paths that can undo what was proved, so only a round that adds none counts.
 */
static void follow_indirect_jumps(struct flow *flow)
{
	bool settled = false;

	for (int round = 0; round < MAX_TABLE_ROUNDS; round++) {
		size_t edges = flow->edge_count;
		bool any = false;

		for (uint32_t node = FLOW_ENTRY; node < flow->node_count; node++) {
			struct jump_table table;
			enum jump_kind kind;

			if (!is_indirect_jump(&flow->nodes[node]))
				continue;
			any = true;
			kind = jump_classify(flow, node, &table);
			if ((kind == JUMP_TABLE && follow_table(flow, node, &table)) || !settled)
				continue;
			if (kind == JUMP_SLOT ||
			    (kind == JUMP_POINTER &&
			     is_covered(flow, &flow->parts[flow->nodes[node].part])))
				leave(flow, node);
			else
				doubt(flow, node, SITES_UNKNOWN_JUMP);
		}
		if (settled || !any)
			return;
		settled = flow->edge_count == edges;
	}
	doubt(flow, 0, SITES_TOO_LARGE);
}

static int compare_extents(const void *left, const void *right)
{
	const struct extent *a = left, *b = right;

	return (a->start > b->start) - (a->start < b->start);
}

static bool has_overlap(struct flow *flow)
{
	struct extent *spans = alloc_zeroed(flow->node_count, sizeof(*spans));
	bool found = false;

	for (uint32_t node = FLOW_ENTRY; node < flow->node_count; node++)
		spans[node] = (struct extent){ flow->nodes[node].instruction.address,
					       instruction_end(&flow->nodes[node].instruction) };
	qsort(spans, flow->node_count, sizeof(*spans), compare_extents);
	for (size_t i = 1; i < flow->node_count && !found; i++) {
		struct cursor code;

		if (spans[i].start >= spans[i - 1].end)
			continue;
		/* glibc jumps over a lock prefix while there is one thread. No site is of that
		 * kind. */
		code = image_code(&flow->map->image, spans[i - 1].start);
		found = cursor_unsigned(&code, 1) != 0xf0 || spans[i].start != code.address ||
			spans[i].end != spans[i - 1].end;
	}
	free(spans);
	return found;
}

void flow_trace(struct flow *flow, struct code_map *map, struct noreturn *noreturn,
		struct extent function)
{
	*flow = (struct flow){ .map = map, .noreturn = noreturn, .given = function };
	resize_slots(flow, 256);
	(void)ARRAY_PUSH(flow->nodes, flow->node_count, flow->node_capacity);
	(void)ARRAY_PUSH(flow->edges, flow->edge_count, flow->edge_capacity);
	*ARRAY_PUSH(flow->steps, flow->step_count, flow->step_capacity) =
		(struct flow_step){ .address = function.start, .stack = { 0, HEIGHT_UNKNOWN } };
	take_steps(flow);
	follow_indirect_jumps(flow);
	flow->overlaps = has_overlap(flow);
	if (flow->overlaps)
		doubt(flow, 0, SITES_UNDECODABLE);
}

void flow_clear(struct flow *flow)
{
	for (size_t i = 0; i < flow->part_count; i++)
		unwind_details_clear(&flow->parts[i].unwind);
	free(flow->parts);
	free(flow->nodes);
	free(flow->edges);
	free(flow->steps);
	free(flow->slots);
}
