/* Which kinds of row a recording keeps, by --kinds. */
#pragma once

#include <argp.h>

#include "model/kinds.h"

/* All zero keeps every kind. */
struct kind_choice {
	bool is_made;
	bool kept[KIND_COUNT];
};

/* Adds the kinds in a list with commas, and those that they refer to. Exits on wrong usage. */
void kind_choice_add(struct kind_choice *choice, const struct argp_state *state, const char *list);

/* The kept kinds' names, to free(). */
char *kind_choice_names(const struct kind_choice *choice);

static inline bool kind_choice_keeps(const struct kind_choice *choice, enum kind_id kind)
{
	return !choice->is_made || choice->kept[kind];
}
