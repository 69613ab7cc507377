/*
 * The functions that only some allocators define. They call the job's realloc and free, which are
 * another allocator's where that comes first; in malloc.c a compiler might bind them to its own.
 */
#include <errno.h>
#include <stdlib.h>

#include "inject/heap/thread.h"

void free_sized(void *block, size_t bytes);
void free_aligned_sized(void *block, size_t alignment, size_t bytes);

INJECT_EXPORT void *reallocarray(void *block, size_t count, size_t bytes)
{
	size_t product;

	if (!__builtin_mul_overflow(count, bytes, &product))
		return realloc(block, product);

	if (!heap_is_idle() && thread_enter()) {
		thread_fail(SIZE_MAX, block ? SAMPLE_RESIZED : 0, CALLER);
		thread_leave();
	}
	errno = ENOMEM;
	return NULL;
}

INJECT_EXPORT void free_sized(void *block, size_t bytes)
{
	(void)bytes;
	free(block);
}

INJECT_EXPORT void free_aligned_sized(void *block, size_t alignment, size_t bytes)
{
	(void)alignment;
	(void)bytes;
	free(block);
}
