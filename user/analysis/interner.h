/* Keeps one copy of each distinct key, with a number and room for a value. */
#pragma once

#include "model/table.h"

/* It and what it points to stay where they are until the table is cleared. */
struct interned {
	const void *key; /* aligned for pointers, and followed by a zero byte */
	void *value;	 /* starts as zeroes */
	size_t number;	 /* from 0, in the order of arrival */
	UT_hash_handle hh;
};

/* Start from zeroes, but for `value_size`. */
struct interner {
	size_t value_size;
	struct interned *items; /* oldest first, linked by hh.next */
	size_t count, bytes;
};

void interner_clear(struct interner *interner);

/* Keys are compared as bytes, padding included. */
const struct interned *interner_find(const struct interner *interner, const void *key, size_t size);
const struct interned *interner_get(struct interner *interner, const void *key, size_t size);
const struct interned *interner_text(struct interner *interner, const char *text);
