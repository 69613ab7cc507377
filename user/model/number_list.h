/* Sets of CPUs or nodes, as masks and as the kernel's lists, such as "0-3,8". */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Sets the bit of each number in the list, which may be NULL. Returns the highest plus 1. */
size_t number_list_to_mask(const char *list, uint64_t *mask, size_t words);

/* Returns text to free(). */
char *number_list_from_mask(const uint64_t *mask, size_t words);

size_t mask_count(const uint64_t *mask, size_t words);

static inline bool mask_has(const uint64_t *mask, size_t number)
{
	return mask[number / 64] >> number % 64 & 1;
}
