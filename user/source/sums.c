/* Sums values by key over an interval, in bounded memory. */
#include "source/sums.h"

#include <stdlib.h>
#include <string.h>

#include "model/alloc.h"
#include "model/table.h"

#define MAX_FOLDS 4
#define MAX_KEY_WORDS 16

struct item {
	UT_hash_handle hh;
	uint64_t words[]; /* the value, then the key */
};

struct sums {
	const struct sums_type *type;
	size_t max_keys;
	struct item *tables[MAX_FOLDS + 1]; /* by the number of times that a key was folded */
	struct item *latest;
};

static void *key_of(const struct sums *sums, struct item *item)
{
	return (char *)item->words + sums->type->value_size;
}

struct sums *sums_new(const struct sums_type *type, size_t max_keys)
{
	struct sums *sums = alloc_zeroed(1, sizeof(*sums));

	sums->type = type;
	sums->max_keys = max_keys;
	return sums;
}

static struct item *find_or_add(struct sums *sums, int folds, const void *key)
{
	const struct sums_type *type = sums->type;
	struct item *item;

	HASH_FIND(hh, sums->tables[folds], key, type->key_size, item);
	if (item)
		return item;
	item = alloc_zeroed(1, sizeof(*item) + type->value_size + type->key_size);
	memcpy(key_of(sums, item), key, type->key_size);
	HASH_ADD_KEYPTR(hh, sums->tables[folds], key_of(sums, item), type->key_size, item);
	if (type->hold)
		type->hold(key, true);
	return item;
}

static void drop(struct sums *sums, int folds, struct item *item)
{
	HASH_REMOVE(sums->tables[folds], item);
	if (sums->type->hold)
		sums->type->hold(key_of(sums, item), false);
	sums->latest = NULL;
	free(item);
}

static void merge(const struct sums_type *type, struct item *into, const struct item *from)
{
	if (type->merge)
		type->merge(into->words, from->words);
	for (size_t i = 0; !type->merge && i < type->value_size / sizeof(uint64_t); i++)
		into->words[i] += from->words[i];
}

static int larger_first(const struct item *a, const struct item *b)
{
	return (a->words[0] < b->words[0]) - (a->words[0] > b->words[0]);
}

static void fold_smallest(struct sums *sums)
{
	const struct sums_type *type = sums->type;

	for (int folds = 0; folds < type->folds; folds++) {
		struct item *item, *next;
		size_t rank = 0;

		HASH_SRT(hh, sums->tables[folds], larger_first);
		HASH_ITER(hh, sums->tables[folds], item, next) {
			uint64_t key[MAX_KEY_WORDS];

			if (rank++ < sums->max_keys)
				continue;
			memcpy(key, key_of(sums, item), type->key_size);
			type->fold(key, folds + 1);
			merge(type, find_or_add(sums, folds + 1, key), item);
			drop(sums, folds, item);
		}
	}
}

void *sums_value(struct sums *sums, const void *key)
{
	if (sums->latest && memcmp(key_of(sums, sums->latest), key, sums->type->key_size) == 0)
		return sums->latest->words;
	if (HASH_COUNT(sums->tables[0]) > 2 * sums->max_keys)
		fold_smallest(sums);
	sums->latest = find_or_add(sums, 0, key);
	return sums->latest->words;
}

void sums_flush(struct sums *sums, void *context)
{
	fold_smallest(sums);
	for (int folds = 0; folds <= sums->type->folds; folds++) {
		while (sums->tables[folds]) {
			struct item *item = sums->tables[folds];

			sums->type->put(context, key_of(sums, item), item->words, folds > 0);
			drop(sums, folds, item);
		}
	}
}

void sums_free(struct sums *sums)
{
	for (int folds = 0; sums && folds <= MAX_FOLDS; folds++)
		while (sums->tables[folds])
			drop(sums, folds, sums->tables[folds]);
	free(sums);
}
