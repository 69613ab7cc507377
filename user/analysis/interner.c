/* Keeps one copy of each distinct key, with a number and room for a value. */
#include "analysis/interner.h"

#include <stdlib.h>
#include <sys/param.h>

#include "model/alloc.h"

void interner_clear(struct interner *interner)
{
	struct interned *item = interner->items;

	HASH_CLEAR(hh, interner->items);
	while (item) {
		struct interned *next = item->hh.next;

		free(item);
		item = next;
	}
	interner->count = interner->bytes = 0;
}

const struct interned *interner_find(const struct interner *interner, const void *key, size_t size)
{
	struct interned *item;

	HASH_FIND(hh, interner->items, key, size, item);
	return item;
}

const struct interned *interner_get(struct interner *interner, const void *key, size_t size)
{
	const struct interned *known = interner_find(interner, key, size);

	if (known)
		return known;

	size_t value_size = roundup(interner->value_size, sizeof(uint64_t));
	size_t bytes = sizeof(struct interned) + value_size + size + 1;
	struct interned *item = alloc_zeroed(1, bytes);

	item->value = item + 1;
	item->key = memcpy((char *)item->value + value_size, key, size);
	item->number = interner->count++;
	interner->bytes += bytes;
	HASH_ADD_KEYPTR(hh, interner->items, item->key, size, item);
	return item;
}

const struct interned *interner_text(struct interner *interner, const char *text)
{
	return interner_get(interner, text, strlen(text));
}
