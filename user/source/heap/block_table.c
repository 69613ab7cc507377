/* A table of live blocks by address, with linear probing. */
#include "source/heap/block_table.h"

#include <stdlib.h>

#include "model/alloc.h"
#include "model/table.h"

#define MIN_CAPACITY 16

static size_t home_of(const struct block_table *blocks, uint64_t address)
{
	return table_hash(&address, sizeof(address)) & (blocks->capacity - 1);
}

/* The address's slot, or the empty one that it would get. */
static size_t place_of(const struct block_table *blocks, uint64_t address)
{
	size_t place = home_of(blocks, address);

	while (blocks->slots[place].address && blocks->slots[place].address != address)
		place = (place + 1) & (blocks->capacity - 1);
	return place;
}

static void resize(struct block_table *blocks, size_t capacity)
{
	struct block_table old = *blocks;

	blocks->slots = alloc_zeroed(capacity, sizeof(*blocks->slots));
	blocks->capacity = capacity;
	for (size_t i = 0; i < old.capacity; i++)
		if (old.slots[i].address)
			blocks->slots[place_of(blocks, old.slots[i].address)] = old.slots[i];
	free(old.slots);
}

void block_table_add(struct block_table *blocks, const struct block *block)
{
	if (blocks->count >= blocks->capacity / 4 * 3)
		resize(blocks, blocks->capacity ? 2 * blocks->capacity : MIN_CAPACITY);
	blocks->slots[place_of(blocks, block->address)] = *block;
	blocks->count++;
}

/* Moves up the blocks that were placed past the gap, so that a search still reaches them. */
static void close_gap(struct block_table *blocks, size_t gap)
{
	size_t mask = blocks->capacity - 1;

	for (size_t at = (gap + 1) & mask; blocks->slots[at].address; at = (at + 1) & mask) {
		if (((at - home_of(blocks, blocks->slots[at].address)) & mask) <
		    ((at - gap) & mask))
			continue;
		blocks->slots[gap] = blocks->slots[at];
		gap = at;
	}
	blocks->slots[gap] = (struct block){ 0 };
}

struct block block_table_take(struct block_table *blocks, uint64_t address)
{
	if (!blocks->count)
		return (struct block){ 0 };

	size_t place = place_of(blocks, address);
	struct block block = blocks->slots[place];

	if (!block.address)
		return block;
	close_gap(blocks, place);
	if (--blocks->count < blocks->capacity / 4 && blocks->capacity > MIN_CAPACITY)
		resize(blocks, blocks->capacity / 2);
	return block;
}

void block_table_clear(struct block_table *blocks)
{
	free(blocks->slots);
	*blocks = (struct block_table){ 0 };
}
