/* Sets of CPUs or nodes, as masks and as the kernel's lists. */
#include "model/number_list.h"

#include <ctype.h>
#include <stdlib.h>

#include "model/alloc.h"

size_t number_list_to_mask(const char *list, uint64_t *mask, size_t words)
{
	size_t end = 0;

	while (list && isdigit((unsigned char)*list)) {
		char *rest;
		size_t first = strtoul(list, &rest, 10);
		size_t last = *rest == '-' ? strtoul(rest + 1, &rest, 10) : first;

		for (size_t number = first; number <= last && number < 64 * words; number++)
			mask[number / 64] |= 1ULL << number % 64;
		if (last >= end)
			end = last + 1;
		list = *rest == ',' ? rest + 1 : NULL;
	}
	return end;
}

char *number_list_from_mask(const uint64_t *mask, size_t words)
{
	char *list = alloc_string("");

	for (size_t first = 0; first < 64 * words; first++) {
		size_t last = first;
		char *before = list;

		if (!mask_has(mask, first))
			continue;
		while (last + 1 < 64 * words && mask_has(mask, last + 1))
			last++;
		list = last > first ? alloc_printf("%s%s%zu-%zu", before, *before ? "," : "", first,
						   last)
				    : alloc_printf("%s%s%zu", before, *before ? "," : "", first);
		free(before);
		first = last;
	}
	return list;
}

size_t mask_count(const uint64_t *mask, size_t words)
{
	size_t count = 0;

	for (size_t i = 0; i < words; i++)
		count += (size_t)__builtin_popcountll(mask[i]);
	return count;
}
