/* Relates the name that a person writes to the symbols that compilers emit. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct name_query {
	const char *text; /* as written; the caller's */
	char *name;	  /* in the spelling that symbol_name() returns */
	char **words;	  /* identifiers that every matching symbol contains literally */
	size_t word_count, word_capacity;
	bool exact; /* written as =SYMBOL: no overload, instance or clone of it matches */
};

void name_query_init(struct name_query *query, const char *text);
void name_query_clear(struct name_query *query);

/* Whether the query's one word would be the text itself. Much cheaper than parsing it. */
bool name_is_own_word(const char *text);
bool name_query_matches(const struct name_query *query, const char *symbol);

enum name_form {
	NAME_PLAIN,	/* ns::f<int> */
	NAME_SIGNATURE, /* ns::f<int>(char const*) */
};

/*
 * The name, to free(), of the function that a symbol is the entry of: without version, clone
 * suffix, ABI tags and needless spaces. NULL where the symbol is only a piece of a function.
 */
char *symbol_name(const char *symbol, enum name_form form);

/* Drops template arguments in place; the result still matches what `name` matched. */
void name_drop_templates(char *name);

/*
 * A compiler emits up to four variants of a constructor or destructor, and one may pass its work
 * on to another of higher rank. Returns 0 for other functions.
 */
int symbol_variant_rank(const char *symbol);
