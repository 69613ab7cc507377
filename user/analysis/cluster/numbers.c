/* A growing list of integers, and its robust statistics. */
#include "analysis/cluster/numbers.h"

#include <stdlib.h>

#include "model/alloc.h"

void numbers_clear(struct numbers *numbers)
{
	free(numbers->items);
	*numbers = (struct numbers){ 0 };
}

void numbers_add(struct numbers *numbers, int64_t value)
{
	*ARRAY_PUSH(numbers->items, numbers->count, numbers->capacity) = value;
}

static int ascending(const void *left, const void *right)
{
	int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;

	return (a > b) - (a < b);
}

void numbers_sort(struct numbers *numbers)
{
	for (size_t i = 1; i < numbers->count; i++) {
		if (numbers->items[i - 1] > numbers->items[i]) {
			qsort(numbers->items, numbers->count, sizeof(*numbers->items), ascending);
			return;
		}
	}
}

int64_t numbers_median(struct numbers *numbers)
{
	numbers_sort(numbers);
	return numbers->items[numbers->count / 2];
}

int64_t numbers_mode(struct numbers *numbers, size_t *times)
{
	int64_t mode = 0;

	numbers_sort(numbers);
	*times = 0;
	for (size_t i = 0, run = 0; i < numbers->count; i++) {
		run = i && numbers->items[i] == numbers->items[i - 1] ? run + 1 : 1;
		if (run > *times) {
			*times = run;
			mode = numbers->items[i];
		}
	}
	return mode;
}
