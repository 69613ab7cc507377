/* uthash, with what static analysis cannot work out about it. */
#pragma once

#include <uthash.h>

/* HASH_DEL, after which the item is known not to be the head. */
#define HASH_REMOVE(head, item) \
	do { \
		HASH_DEL(head, item); \
		if ((head) == (item)) \
			__builtin_unreachable(); \
	} while (0)
