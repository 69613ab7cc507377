/* The allocator beneath the library: the definitions that the job would have called without it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct allocator {
	void *(*malloc)(size_t bytes);
	void (*free)(void *block);
	void *(*calloc)(size_t count, size_t bytes);
	void *(*realloc)(void *block, size_t bytes);
	void *(*memalign)(size_t alignment, size_t bytes);
	void *(*aligned_alloc)(size_t alignment, size_t bytes);
	int (*posix_memalign)(void **block, size_t alignment, size_t bytes);
	void *(*valloc)(size_t bytes);
	void *(*pvalloc)(size_t bytes);
};

/* Can be called at any time: until they are found, its members find them first. */
extern __attribute__((visibility("hidden"))) struct allocator next;

/* As dlsym(), but leaves nothing for the job's dlerror(), and keeps errno. */
void *next_lookup(void *handle, const char *name);

/* Whether the function is in the same file as the next malloc. */
bool next_is_allocators(const void *function);

/* Whether the job's malloc leads to the library. Is for constructors: it calls malloc. */
bool next_is_reached(void);
