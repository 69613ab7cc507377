/* uthash, with a hash for short keys, and what static analysis cannot work out about it. */
#pragma once

#include <stdint.h>
#include <string.h>
#include <uthash.h>

/* Keys here are a few words, which this mixes faster than uthash's default does bytes. */
static inline unsigned int table_hash(const void *key, size_t size)
{
	uint64_t hash = 0;

	for (size_t at = 0; at < size; at += sizeof(hash)) {
		uint64_t word = 0;

		memcpy(&word, (const char *)key + at,
		       size - at < sizeof(word) ? size - at : sizeof(word));
		hash = (hash ^ word) * 0x9e3779b97f4a7c15ULL;
		hash ^= hash >> 32;
	}
	return (unsigned int)hash;
}

#undef HASH_FUNCTION
#define HASH_FUNCTION(key, size, hash) ((hash) = table_hash(key, size))

/* HASH_DEL of an item that is in the table, and afterwards is not its head. */
#define HASH_REMOVE(head, item)                  \
	do {                                     \
		if (!(head))                     \
			__builtin_unreachable(); \
		HASH_DEL(head, item);            \
		if ((head) == (item))            \
			__builtin_unreachable(); \
	} while (0)
