/* A growing list of integers, and its robust statistics. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* All zeros is empty. */
struct numbers {
	int64_t *items;
	size_t count, capacity;
};

void numbers_clear(struct numbers *numbers);
void numbers_add(struct numbers *numbers, int64_t value);
void numbers_sort(struct numbers *numbers);

/* These sort the list, which must not be empty. */
int64_t numbers_median(struct numbers *numbers);
int64_t numbers_mode(struct numbers *numbers, size_t *times);
