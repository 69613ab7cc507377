/* How to read the functions in which markers end in the library: inject/markers/hooks.h. */
#pragma once

#include "runtime/runtime.h"

/* A recipe reads one text, so a domain's name is read as words. */
enum hook_slot {
	HOOK_TEXT,
	HOOK_ID,
	HOOK_DOMAIN,
};

#define HOOK_NAME(number) \
	.recipe.values[HOOK_TEXT] = ARGUMENT(number, 8), .recipe.text = VALUE(HOOK_TEXT)
#define HOOK_RANGE_ID(number) .recipe.values[HOOK_ID] = ARGUMENT(number, 8)
#define HOOK_WORD(number, word) \
	.recipe.values[HOOK_DOMAIN + (word)] = AT_ARGUMENT(number, 8 * (word), 8)
#define HOOK_IN_DOMAIN(number)                                                                  \
	HOOK_WORD(number, 0), HOOK_WORD(number, 1), HOOK_WORD(number, 2), HOOK_WORD(number, 3), \
		HOOK_WORD(number, 4), HOOK_WORD(number, 5), HOOK_WORD(number, 6),               \
		HOOK_WORD(number, 7)

/* Every job with the library has these, so they do not show what it uses. */
bool hook_is_of_library(const struct runtime_function *function);

void hook_decode(struct subject *subject, const struct arguments *arguments, struct call *call);
