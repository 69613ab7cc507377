/* Gathers names into one label of bounded size, which is the same in whatever order they came. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define NAME_SET_SIZE 16

/* Start from zeroes. */
struct name_set {
	char *names[NAME_SET_SIZE + 1];
	size_t count;
	bool has_more;
};

/* Copies the name. NULL adds nothing. */
void name_set_add(struct name_set *set, const char *name);

/* Empties the set. Returns "A,B", or "A,B,..." for too many, to free(); or NULL for none. */
char *name_set_take(struct name_set *set);
