/* Moves a function's entry probe forward to an instruction that the kernel emulates. */
#include "probe/site_entry.h"

#define MAX_SKIPPED 16
#define MAX_STACK_BYTES (1 << 20)
/* Go's stack check is at most: fetch g, copy rsp, subtract, branch, compare, branch. */
#define MAX_CHECK_LENGTH 8
/* Enough to save and restore all of Go's argument registers. */
#define MAX_GROWTH_LENGTH 64
/* Where gcc's -fsplit-stack keeps the limit of a thread's stack. */
#define SPLIT_STACK_LIMIT 0x70

/* Registers that hold no argument, and that a backtrace does not need. */
#define SCRATCH (GPR_BIT(R10) | GPR_BIT(R11))
#define GO_SCRATCH (GPR_BIT(R12) | GPR_BIT(R13))

static uint32_t next_node(const struct flow *flow, uint32_t node)
{
	return flow_node_at(flow, instruction_end(&flow->nodes[node].instruction));
}

static bool is_straight(const struct instruction *instruction)
{
	return instruction->operation < OP_CALL;
}

/* The C functions of a Go program have unwind records, and run on ordinary stacks. */
static bool is_go(const struct flow *flow)
{
	struct unwind_record record;

	return flow->map->has_go &&
	       !unwind_tables_find(&flow->map->unwind, flow->given.start, &record);
}

bool site_entry_moves_stack(const struct flow *flow)
{
	uint32_t node = FLOW_ENTRY;

	for (int i = 0; i < MAX_CHECK_LENGTH && node && is_straight(&flow->nodes[node].instruction);
	     i++, node = next_node(flow, node)) {
		const struct instruction *instruction = &flow->nodes[node].instruction;

		if (instruction->operation == OP_CMP && instruction->second.thread_local &&
		    instruction->second.value == SPLIT_STACK_LIMIT)
			return true;
	}
	return is_go(flow);
}

static bool is_entered_otherwise(const struct flow *flow, struct incoming *incoming, uint32_t node)
{
	uint64_t address = flow->nodes[node].instruction.address;

	return flow_is_target(flow, node) || code_map_is_start(flow->map, address) ||
	       incoming_reaches(incoming, address);
}

/* Whether the code at `node` is Go's "call morestack, and start again", the only way to the entry.
 */
static bool grows_stack(const struct flow *flow, uint32_t node)
{
	const struct flow_edge *back = &flow->edges[flow->nodes[FLOW_ENTRY].edges];
	bool called = false;

	for (int i = 0; i < MAX_GROWTH_LENGTH && node; i++, node = next_node(flow, node)) {
		const struct instruction *instruction = &flow->nodes[node].instruction;

		if (i > 0 && flow_is_target(flow, node))
			break;
		if (instruction->operation == OP_CALL)
			called = true;
		else if (!is_straight(instruction))
			return called && back->from == node && !back->next;
	}
	return false;
}

/* The first instruction after Go's stack check, or 0. Go's own check leaves the arguments intact.
 */
static uint32_t after_stack_check(const struct flow *flow, struct incoming *incoming)
{
	uint32_t node = FLOW_ENTRY, after = 0, growth = 0, branches = 0;

	for (int i = 0; i < MAX_CHECK_LENGTH; i++) {
		const struct instruction *instruction = &flow->nodes[node].instruction;
		uint32_t target = flow_node_at(flow, instruction_target(instruction));

		node = next_node(flow, node);
		if (!node || (instruction->writes & GPR_BIT(RSP)) ||
		    is_entered_otherwise(flow, incoming, node))
			break;
		if (instruction->operation == OP_BRANCH && grows_stack(flow, target)) {
			after = node;
			growth = target;
			branches++;
		} else if (!is_straight(instruction)) {
			break;
		}
	}
	/*
	 * A branch further on that also starts again would pass the site twice. Go's body never
	 * runs on into that code: it only seems to after a panic, which is not known never to
	 * return.
	 */
	for (uint32_t edge = flow->nodes[growth].edges; edge; edge = flow->edges[edge].next)
		branches -= flow->edges[edge].kind != EDGE_NEXT;
	return branches == 0 && flow->nodes[after].instruction.uprobe <= UPROBE_EMULATED ? after
											 : 0;
}

/* Whether it can neither fault nor leave, and changes nothing that a probe reads. */
static bool is_harmless(const struct instruction *instruction, uint32_t scratch)
{
	const struct operand *first = &instruction->first, *second = &instruction->second;

	switch (instruction->operation) {
	case OP_NOP:
		return true;
	case OP_LEA:
		return !(instruction->writes & ~scratch);
	case OP_MOVE:
	case OP_ADD:
	case OP_SUB:
	case OP_AND:
	case OP_CMP:
	case OP_TEST:
		if (first->kind != OPERAND_REGISTER || second->kind == OPERAND_MEMORY)
			return false;
		if (instruction->operation == OP_SUB && operand_is(first, RSP))
			return first->size == 8 && second->kind == OPERAND_CONSTANT &&
			       second->value <= MAX_STACK_BYTES;
		/* Moves from and to system registers fault. */
		if (instruction->operation == OP_MOVE &&
		    (first->base == GPR_OTHER || second->base == GPR_OTHER))
			return false;
		/* Every operation here but a move writes the flags, which count as GPR_OTHER. */
		return !(instruction->writes & ~(scratch | GPR_BIT(GPR_OTHER)));
	default:
		return false;
	}
}

/* Two probes on one instruction run in no set order. */
static bool is_exit(const struct function_sites *sites, uint64_t offset)
{
	for (size_t i = 0; i < sites->exit_count; i++)
		if (sites->exits[i].offset == offset)
			return true;
	return false;
}

/* The first emulated instruction from `start` on, if the way there is harmless and the only one. */
static uint32_t find_emulated(const struct flow *flow, struct incoming *incoming, uint32_t start)
{
	uint32_t scratch = is_go(flow) ? GO_SCRATCH : SCRATCH, site = start;

	for (int i = 0; flow->nodes[site].instruction.uprobe != UPROBE_EMULATED; i++) {
		if (i == MAX_SKIPPED || !is_harmless(&flow->nodes[site].instruction, scratch))
			return start;
		site = next_node(flow, site);
		if (!site)
			return start;
	}
	for (uint32_t node = start; node != site;) {
		node = next_node(flow, node);
		if (is_entered_otherwise(flow, incoming, node))
			return start;
	}
	return site;
}

void site_entry_choose(const struct flow *flow, struct incoming *incoming,
		       struct function_sites *sites)
{
	uint32_t start = FLOW_ENTRY, after_check;
	const struct flow_node *site;
	uint64_t offset;

	sites->entry_repeats = flow_is_target(flow, FLOW_ENTRY);
	sites->entry_misread = flow->nodes[FLOW_ENTRY].instruction.uprobe == UPROBE_MISREAD;
	if (flow->overlaps || flow->nodes[FLOW_ENTRY].instruction.uprobe > UPROBE_EMULATED)
		return;
	if (is_go(flow) && sites->entry_repeats &&
	    (after_check = after_stack_check(flow, incoming))) {
		start = after_check;
		sites->entry_repeats = false;
	}
	/* A jump that could not be followed might lead anywhere. */
	site = &flow->nodes[flow->own_refusal ? start : find_emulated(flow, incoming, start)];
	offset = image_offset(&flow->map->image, site->instruction.address);
	if (is_exit(sites, offset))
		return;
	sites->entry_offset = offset;
	sites->stack_bytes = site->stack.height;
}
