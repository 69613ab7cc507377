/* Works out where an indirect jump can lead, from the paths that reach it. */
#pragma once

#include "probe/flow.h"

enum jump_kind {
	JUMP_UNKNOWN,
	JUMP_TABLE,
	JUMP_SLOT,    /* through a fixed address, such as a GOT slot */
	JUMP_POINTER, /* to a value that is neither computed here nor taken from a fixed table */
};

struct jump_table {
	uint64_t address, count;
	uint64_t origin; /* what the entries are relative to */
	unsigned int entry_size;
};

enum jump_kind jump_classify(struct flow *flow, uint32_t jump, struct jump_table *table);
uint64_t jump_table_target(struct image *image, const struct jump_table *table, uint64_t number);
