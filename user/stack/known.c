/* Teaches the kernel the stacks that have been unwound. */
#include "stack/known.h"

#include <string.h>

static void put(struct known_set *sets, uint64_t hash, uint64_t value)
{
	struct known_node *ways = sets[hash % KNOWN_SETS].ways;
	/* The site's number serves as a random choice of the node to displace. */
	volatile struct known_node *chosen = &ways[(KNOWN_SITE(value) + (hash >> 32)) % KNOWN_WAYS];

	for (int way = KNOWN_WAYS; way--;)
		if (!ways[way].value)
			chosen = &ways[way];
	for (int way = 0; way < KNOWN_WAYS; way++) {
		if ((ways[way].check ^ ways[way].value) != hash)
			continue;
		if (KNOWN_SLOT(ways[way].value) == KNOWN_SLOT(value))
			return;
		chosen = &ways[way];
	}
	chosen->value = value;
	chosen->check = hash ^ value;
}

/* Of the registers that may hold a return address, the root's hash covers only arm64's. */
static bool is_link_register(size_t frame)
{
#ifdef __aarch64__
	return frame == 1;
#else
	(void)frame;
	return false;
#endif
}

void known_learn(struct known_set *sets, const struct stack_record *record,
		 const struct native_stack *stack, const void *chunks, uint32_t site)
{
	uint64_t base = record->sp & ~(STACK_CHUNK_BYTES - 1ULL);
	uint64_t end = base + (uint64_t)record->chunks * STACK_CHUNK_BYTES;
	uint64_t hashes[STACK_MAX_FRAMES] = { record->root }, slots[STACK_MAX_FRAMES];
	size_t depth = 0;

	/* Another time, these may get further. */
	if (!record->root || stack->end == UNWIND_UNREADABLE || stack->end == UNWIND_FAILED)
		return;
	for (size_t i = 1; i < stack->count; i++) {
		uint64_t slot = stack->frames[i].slot, word;

		if (!slot && is_link_register(i))
			continue;
		if (slot < record->sp || slot > end - sizeof(word))
			return;
		memcpy(&word, (const char *)chunks + (slot - base), sizeof(word));
		slots[depth] = slot - record->sp;
		hashes[depth + 1] = known_step(hashes[depth], word);
		depth++;
	}
	slots[depth] = KNOWN_END;
	for (size_t i = depth + 1; i--;)
		put(sets, hashes[i], KNOWN_VALUE(site, slots[i]));
}
