/* Allocation that ends the program with a message when memory runs out. */
#pragma once

#include <stddef.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

void *alloc_zeroed(size_t count, size_t size) __attribute__((returns_nonnull));
char *alloc_string(const char *text) __attribute__((returns_nonnull));
char *alloc_printf(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));

/* Returns `array`, moved if need be, with room for element number `count`. */
void *alloc_grow(void *array, size_t count, size_t *capacity, size_t size)
	__attribute__((returns_nonnull));

/* Appends a zeroed element to a growing array, and evaluates to its address. */
#define ARRAY_PUSH(array, count, capacity) \
	((array) = alloc_grow(array, count, &(capacity), sizeof(*(array))), &(array)[(count)++])
