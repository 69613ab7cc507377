/* The set of sampled blocks: buckets of one cache line, whose pages are touched only by samples. */
#include "inject/heap/followed.h"

#define WAYS 8
#define ADDRESS_BITS 48

union followed_tags followed_tags[1 << FOLLOWED_BUCKET_BITS];
static _Alignas(64) uint64_t entries[1 << FOLLOWED_BUCKET_BITS][WAYS];

static uint64_t entry_of(const void *block, uint16_t epoch)
{
	return (uint64_t)epoch << ADDRESS_BITS | ((uintptr_t)block & ((1ULL << ADDRESS_BITS) - 1));
}

bool followed_add(const void *block, uint16_t epoch, bool is_large)
{
	uint32_t bucket = followed_bucket(block);

	/* It is still there if a function that is not interposed has freed it. */
	if (followed_may_have(block))
		followed_remove(block, epoch);

	for (int way = 0; way < (is_large ? WAYS : WAYS - 1); way++) {
		uint64_t *entry = &entries[bucket][way];
		uint64_t old = __atomic_load_n(entry, __ATOMIC_RELAXED);

		if ((!old || old >> ADDRESS_BITS != epoch) &&
		    __atomic_compare_exchange_n(entry, &old, entry_of(block, epoch), false,
						__ATOMIC_ACQUIRE, __ATOMIC_RELAXED)) {
			__atomic_store_n(&followed_tags[bucket].each[way], followed_tag(block),
					 __ATOMIC_RELAXED);
			return true;
		}
	}
	return false;
}

bool followed_remove(const void *block, uint16_t epoch)
{
	uint32_t bucket = followed_bucket(block);

	for (int way = 0; way < WAYS; way++) {
		uint64_t *entry = &entries[bucket][way];

		if (__atomic_load_n(entry, __ATOMIC_RELAXED) == entry_of(block, epoch)) {
			__atomic_store_n(&followed_tags[bucket].each[way], 0, __ATOMIC_RELAXED);
			__atomic_store_n(entry, 0, __ATOMIC_RELEASE);
			return true;
		}
	}
	return false;
}
