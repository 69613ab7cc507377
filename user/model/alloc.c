/* Allocation that ends the program with a message when memory runs out. */
#include "model/alloc.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void *checked(void *memory)
{
	if (!memory) {
		fputs("stepscope: out of memory; raise its memory limit\n", stderr);
		exit(EXIT_FAILURE);
	}
	return memory;
}

void *alloc_zeroed(size_t count, size_t size)
{
	return checked(calloc(count ? count : 1, size ? size : 1));
}

char *alloc_string(const char *text)
{
	return checked(strdup(text));
}

char *alloc_printf(const char *format, ...)
{
	va_list arguments;
	char *text;

	va_start(arguments, format);
	if (vasprintf(&text, format, arguments) < 0)
		text = NULL;
	va_end(arguments);
	return checked(text);
}

void *alloc_grow(void *array, size_t count, size_t *capacity, size_t size)
{
	if (count >= *capacity) {
		*capacity = count < 4 ? 8 : 2 * count;
		array = checked(reallocarray(array, *capacity, size));
	}
	memset((char *)array + count * size, 0, size);
	return array;
}
