/* Lists a function's returns and tail calls, and the places that its callers resume at. */
#include "probe/site_exits.h"

#include "model/alloc.h"

#define MAX_EXITS 1024
#define MAX_RETURN_SITES 64
/* The search for return sites ends after this many instructions of callers. */
#define MAX_CALLER_NODES 200000

static void add_exit(const struct flow *flow, const struct instruction *instruction,
		     enum exit_kind kind, struct function_sites *sites)
{
	*ARRAY_PUSH(sites->exits, sites->exit_count, sites->exit_capacity) =
		(struct exit_site){ image_offset(&flow->map->image, instruction->address), kind };
}

static bool can_be_probed(const struct instruction *instruction)
{
	return instruction->uprobe == UPROBE_STEPPED || instruction->uprobe == UPROBE_EMULATED;
}

/* In a recursive function, a call can be followed by one of its own exits. */
static bool is_taken(const struct function_sites *sites, uint64_t offset)
{
	for (size_t i = 0; i < sites->exit_count; i++)
		if (sites->exits[i].offset == offset)
			return true;
	return false;
}

/* A probe there must be harmless, and must not be hit by a loop that the call merely joins. */
bool site_follows_call(const struct flow *caller, uint64_t address)
{
	uint32_t number = flow_node_at(caller, address);
	const struct flow_node *node = &caller->nodes[number];

	return number && node->edges && !caller->overlaps && !flow_is_target(caller, number) &&
	       caller->nodes[caller->edges[node->edges].from].instruction.operation == OP_CALL &&
	       can_be_probed(&node->instruction);
}

static void add_return_site(const struct flow *caller, uint64_t place, struct function_sites *sites)
{
	const struct instruction *call = &caller->nodes[flow_node_at(caller, place)].instruction;
	uint64_t next = instruction_end(call);

	if (call->operation == OP_CALL && site_follows_call(caller, next) &&
	    !is_taken(sites, image_offset(&caller->map->image, next)))
		add_exit(caller, &caller->nodes[flow_node_at(caller, next)].instruction,
			 EXIT_RETURN_SITE, sites);
}

static void add_return_sites(const struct flow *flow, struct incoming *incoming,
			     struct function_sites *sites)
{
	uint64_t places[MAX_RETURN_SITES];
	size_t count = incoming_calls(incoming, flow->given.start, places, ARRAY_SIZE(places));

	/* The places come in order of address, so those of one caller are adjacent. */
	for (size_t i = 0, nodes = 0; i < count && nodes < MAX_CALLER_NODES;) {
		struct extent extent;
		struct flow caller;

		if (!code_map_extent(flow->map, places[i], &extent)) {
			i++;
			continue;
		}
		flow_trace(&caller, flow->map, flow->noreturn, extent);
		for (; i < count && places[i] >= extent.start && places[i] < extent.end; i++)
			add_return_site(&caller, places[i], sites);
		nodes += caller.node_count;
		flow_clear(&caller);
	}
}

static enum sites_refusal add_own_exits(const struct flow *flow, struct function_sites *sites)
{
	for (uint32_t edge = flow->nodes[FLOW_ENTRY].edges; edge; edge = flow->edges[edge].next) {
		const struct instruction *jump = &flow->nodes[flow->edges[edge].from].instruction;

		if (jump->operation != OP_JUMP || instruction_target(jump) != flow->given.start)
			return SITES_LOOP_AT_ENTRY;
	}
	for (uint32_t number = FLOW_ENTRY; number < flow->node_count; number++) {
		const struct flow_node *node = &flow->nodes[number];
		const struct instruction *instruction = &node->instruction;

		if (instruction->operation == OP_RETURN)
			add_exit(flow, instruction, EXIT_RETURN, sites);
		else if (node->leaves)
			add_exit(flow, instruction, EXIT_LEAVE, sites);
		else if (instruction->operation == OP_JUMP &&
			 instruction_target(instruction) == flow->given.start)
			add_exit(flow, instruction, EXIT_REENTER, sites);
		else
			continue;
		if (!can_be_probed(instruction))
			return SITES_UNKNOWN_JUMP;
	}
	return sites->exit_count > MAX_EXITS ? SITES_TOO_LARGE : SITES_PROVED;
}

static bool has_exit(const struct function_sites *sites, enum exit_kind kind)
{
	for (size_t i = 0; i < sites->exit_count; i++)
		if (sites->exits[i].kind == kind)
			return true;
	return false;
}

enum sites_refusal site_exits_list(const struct flow *flow, struct incoming *incoming,
				   struct function_sites *sites)
{
	enum sites_refusal refusal = flow->refusal ? flow->refusal : add_own_exits(flow, sites);

	if (!refusal && !has_exit(sites, EXIT_RETURN) && !has_exit(sites, EXIT_LEAVE))
		refusal = SITES_NO_EXIT;
	if (refusal)
		sites->exit_count = 0;
	else if (has_exit(sites, EXIT_LEAVE))
		add_return_sites(flow, incoming, sites);
	return refusal;
}
