/* The instructions that control flow reaches from a function's entry, and the edges among them. */
#pragma once

#include "probe/code_map.h"
#include "probe/noreturn.h"
#include "probe/sites.h"

/* Nodes and edges are numbered from 1, so that 0 means none. */
#define FLOW_ENTRY 1

enum edge_kind {
	EDGE_NEXT,
	EDGE_JUMP,
	EDGE_LANDING,
};

struct flow_edge {
	uint32_t from, next;
	enum edge_kind kind;
};

/* Heights, as in unwind_tables.h, of rsp and of the value in rbp. */
struct stack_state {
	int32_t height, frame;
};

struct flow_node {
	struct instruction instruction;
	struct stack_state stack; /* before the instruction, on the first path found */
	uint32_t edges;		  /* the first of those that lead here */
	uint32_t part;
	uint32_t mark; /* for searches */
	bool leaves;   /* a jump whose target is not followed */
};

struct flow_part;
struct flow_step;

struct flow {
	struct code_map *map;
	struct noreturn *noreturn;
	struct flow_node *nodes;
	size_t node_count, node_capacity;
	struct flow_edge *edges;
	size_t edge_count, edge_capacity;
	uint32_t last_mark;

	/* The first doubt: in the function and its cold parts, and including what it tail-calls. */
	enum sites_refusal own_refusal, refusal;
	bool overlaps; /* two paths disagree on where instructions start, so trust no node */

	struct extent given;
	struct flow_part *parts;
	size_t part_count, part_capacity;
	struct flow_step *steps;
	size_t step_count, step_capacity;
	uint32_t *slots; /* a hash table of nodes by address */
	size_t slot_count;
};

/* `function` may be empty, if its size is unknown. Clear the flow afterwards. */
void flow_trace(struct flow *flow, struct code_map *map, struct noreturn *noreturn,
		struct extent function);
void flow_clear(struct flow *flow);

uint32_t flow_node_at(const struct flow *flow, uint64_t address);
/* Whether anything but the preceding instruction leads to the node. */
bool flow_is_target(const struct flow *flow, uint32_t node);
