/* The strings that jobs pass to their runtimes. */
#include "source/calls/texts.h"

#include <stdlib.h>
#include <string.h>

#include "bpf/recipe.h"
#include "model/alloc.h"
#include "model/table.h"

#define MAX_BYTES (16 << 20)

struct text {
	uint64_t hash;
	const char *derived;
	UT_hash_handle hh;
	char text[];
};

struct texts {
	struct text *table;
	size_t bytes;
};

uint64_t text_hash(const char *text)
{
	size_t size = strlen(text) + 1;
	uint64_t hash = TEXT_HASH_SEED;

	for (size_t at = 0; at < size; at += 8) {
		uint64_t word = 0;

		memcpy(&word, text + at, size - at < 8 ? size - at : 8);
		hash = text_hash_step(hash, word);
	}
	return hash | 1;
}

const char *texts_find(const struct texts *texts, uint64_t hash)
{
	struct text *found;

	HASH_FIND(hh, texts->table, &hash, sizeof(hash), found);
	return found ? found->text : NULL;
}

const char *texts_keep(struct texts *texts, const char *text)
{
	uint64_t hash = text_hash(text);
	const char *found = texts_find(texts, hash);
	size_t size = strlen(text) + 1;

	if (found || texts_overflowed(texts))
		return found;

	struct text *kept = alloc_zeroed(1, sizeof(*kept) + size);

	kept->hash = hash;
	memcpy(kept->text, text, size);
	HASH_ADD(hh, texts->table, hash, sizeof(hash), kept);
	texts->bytes += sizeof(*kept) + size;
	return kept->text;
}

const char **text_derived(const char *kept)
{
	return &((struct text *)(kept - offsetof(struct text, text)))->derived;
}

bool texts_overflowed(const struct texts *texts)
{
	return texts->bytes >= MAX_BYTES;
}

struct texts *texts_new(void)
{
	return alloc_zeroed(1, sizeof(struct texts));
}

void texts_free(struct texts *texts)
{
	while (texts && texts->table) {
		struct text *text = texts->table;

		HASH_REMOVE(texts->table, text);
		free(text);
	}
	free(texts);
}
