/* A table of live blocks by address. It is open-addressed, since there may be millions. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define MAX_RESIZES 0xffff

struct block {
	uint64_t address; /* 0 for none */
	uint64_t bytes : 48;
	uint64_t resizes : 16;
	int64_t born_ns;
	struct share *share;
};

/* Start from zeroes. */
struct blocks {
	struct block *slots;
	size_t count, capacity;
};

/* The address must not be in the table. */
void blocks_add(struct blocks *blocks, const struct block *block);
/* Takes a block out. The result has no address where there was none. */
struct block blocks_take(struct blocks *blocks, uint64_t address);
void blocks_clear(struct blocks *blocks);
