/* A table of live blocks by address. It is open-addressed, since there may be millions. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define MAX_RESIZES 0xffff

struct block {
	uint64_t address; /* 0 for none */
	uint64_t bytes : 47;
	uint64_t is_sample : 1;
	uint64_t resizes : 16; /* of a sample, whose own are not known: its packed weight */
	int64_t born_ns;
	struct share *share;
};

/* Start from zeroes. */
struct block_table {
	struct block *slots;
	size_t count, capacity;
};

/* The address must not be in the table. */
void block_table_add(struct block_table *blocks, const struct block *block);
/* Takes a block out. The result has no address where there was none. */
struct block block_table_take(struct block_table *blocks, uint64_t address);
void block_table_clear(struct block_table *blocks);
