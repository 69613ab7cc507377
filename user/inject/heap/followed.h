/*
 * The sampled blocks that are live: a set of addresses that all threads share without a lock. Only
 * the thread that holds a block adds or removes it. An entry of another epoch counts as absent, so
 * nothing is cleared for a new tracer or a forked child.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define FOLLOWED_BUCKET_BITS 16

/* Per bucket, a byte of each entry's hash, or 0: all that most frees look at. */
extern __attribute__((visibility("hidden"))) union followed_tags {
	uint64_t all;
	uint8_t each[8];
} followed_tags[1 << FOLLOWED_BUCKET_BITS];

static inline uint64_t followed_hash(const void *block)
{
	return (uintptr_t)block * 0x9e3779b97f4a7c15;
}

static inline uint32_t followed_bucket(const void *block)
{
	return followed_hash(block) >> (64 - FOLLOWED_BUCKET_BITS);
}

static inline uint8_t followed_tag(const void *block)
{
	return followed_hash(block) >> (56 - FOLLOWED_BUCKET_BITS) | 1;
}

static inline bool followed_may_have(const void *block)
{
	const uint64_t ones = 0x0101010101010101;
	uint64_t tags =
		__atomic_load_n(&followed_tags[followed_bucket(block)].all, __ATOMIC_RELAXED);
	uint64_t differences = tags ^ followed_tag(block) * ones;

	return (differences - ones) & ~differences & ones << 7;
}

/* False if there is no room. The last eighth is kept for large blocks. */
bool followed_add(const void *block, uint16_t epoch, bool is_large);

/* Whether it was there. */
bool followed_remove(const void *block, uint16_t epoch);
