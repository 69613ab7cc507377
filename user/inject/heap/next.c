/* Finds the next allocator at the first call, which may come before any constructor has run. */
#include "inject/heap/next.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "inject/heap/thread.h"

#define EARLY_ALIGNMENT 16

/* For what dlsym() allocates while the allocator is looked for. Never reused, so always zeroed. */
static _Alignas(EARLY_ALIGNMENT) char early[16 << 10];
static size_t early_used;

static struct allocator found;
static bool is_found;

static void *early_allocate(size_t alignment, size_t bytes)
{
	if (alignment < EARLY_ALIGNMENT)
		alignment = EARLY_ALIGNMENT;
	if (bytes < sizeof(early) && alignment < sizeof(early)) {
		size_t room = bytes + alignment;
		size_t start = __atomic_fetch_add(&early_used, room, __ATOMIC_RELAXED);

		if (start + room <= sizeof(early))
			return early + start + (-(uintptr_t)(early + start) & (alignment - 1));
	}
	errno = ENOMEM;
	return NULL;
}

static bool is_early(const void *block)
{
	return (uintptr_t)block - (uintptr_t)early < sizeof(early);
}

/* An early block's size is not kept: what follows it in the array is copied too, and unused. */
static void *move_early(void *block, size_t bytes)
{
	size_t most = early + sizeof(early) - (char *)block;
	void *moved = next.malloc(bytes);

	return moved ? memmove(moved, block, bytes < most ? bytes : most) : NULL;
}

static void free_unless_early(void *block)
{
	if (!is_early(block))
		found.free(block);
}

static void *realloc_even_early(void *block, size_t bytes)
{
	return is_early(block) ? move_early(block, bytes) : found.realloc(block, bytes);
}

void *next_lookup(void *handle, const char *name)
{
	int saved = errno;
	void *symbol = dlsym(handle, name);

	/* The second call frees the message. */
	if (!symbol && dlerror())
		dlerror();
	errno = saved;
	return symbol;
}

/* Nothing is next where libc comes before the library. The first is then libc's, or its like. */
static void *find(const char *name)
{
	void *function = next_lookup(RTLD_NEXT, name);

	if (!function && !(function = next_lookup(RTLD_DEFAULT, name)))
		abort();
	return function;
}

/* False within the search itself. Threads that race here find, and store, the same. */
static bool find_allocator(void)
{
	if (this_thread.is_searching)
		return false;
	if (__atomic_load_n(&is_found, __ATOMIC_ACQUIRE))
		return true;

	this_thread.is_searching = true;
#define FIND(name) found.name = find(#name)
	FIND(malloc);
	FIND(free);
	FIND(calloc);
	FIND(realloc);
	FIND(memalign);
	FIND(aligned_alloc);
	FIND(posix_memalign);
	FIND(valloc);
	FIND(pvalloc);
	this_thread.is_searching = false;

	struct allocator chosen = found;

	/* Otherwise no free needs to look at its address. */
	if (__atomic_load_n(&early_used, __ATOMIC_RELAXED)) {
		chosen.free = free_unless_early;
		chosen.realloc = realloc_even_early;
	}
	next = chosen;
	__atomic_store_n(&is_found, true, __ATOMIC_RELEASE);
	return true;
}

static void *first_malloc(size_t bytes)
{
	return find_allocator() ? next.malloc(bytes) : early_allocate(0, bytes);
}

static void first_free(void *block)
{
	if (find_allocator())
		next.free(block);
}

static void *first_calloc(size_t count, size_t bytes)
{
	return find_allocator() ? next.calloc(count, bytes)
				: early_allocate(0, saturated_product(count, bytes));
}

static void *first_realloc(void *block, size_t bytes)
{
	if (find_allocator())
		return next.realloc(block, bytes);
	if (!block)
		return early_allocate(0, bytes);
	return is_early(block) ? move_early(block, bytes) : NULL;
}

static void *first_memalign(size_t alignment, size_t bytes)
{
	return find_allocator() ? next.memalign(alignment, bytes)
				: early_allocate(alignment, bytes);
}

static void *first_aligned_alloc(size_t alignment, size_t bytes)
{
	return find_allocator() ? next.aligned_alloc(alignment, bytes)
				: early_allocate(alignment, bytes);
}

static int first_posix_memalign(void **block, size_t alignment, size_t bytes)
{
	if (find_allocator())
		return next.posix_memalign(block, alignment, bytes);
	*block = early_allocate(alignment, bytes);
	return *block ? 0 : ENOMEM;
}

static void *first_valloc(size_t bytes)
{
	return find_allocator() ? next.valloc(bytes) : NULL;
}

static void *first_pvalloc(size_t bytes)
{
	return find_allocator() ? next.pvalloc(bytes) : NULL;
}

struct allocator next = {
	.malloc = first_malloc,
	.free = first_free,
	.calloc = first_calloc,
	.realloc = first_realloc,
	.memalign = first_memalign,
	.aligned_alloc = first_aligned_alloc,
	.posix_memalign = first_posix_memalign,
	.valloc = first_valloc,
	.pvalloc = first_pvalloc,
};

bool next_is_allocators(const void *function)
{
	Dl_info its, mallocs;

	return find_allocator() && dladdr(function, &its) && dladdr(found.malloc, &mallocs) &&
	       its.dli_fbase == mallocs.dli_fbase;
}

static void *witness_malloc(size_t bytes)
{
	this_thread.has_witnessed = true;
	return found.malloc(bytes);
}

/*
 * Addresses would not tell: a fixed program's malloc may be a stub that leads here, and a wrapper
 * that comes first may pass its calls on. A cache in such a wrapper is unlikely to hold this size.
 */
bool next_is_reached(void)
{
	void *(*jobs_malloc)(size_t bytes) = next_lookup(RTLD_DEFAULT, "malloc");
	void (*jobs_free)(void *block) = next_lookup(RTLD_DEFAULT, "free");

	if (!find_allocator() || !jobs_malloc || !jobs_free)
		return false;

	__atomic_store_n(&next.malloc, witness_malloc, __ATOMIC_RELAXED);
	jobs_free(jobs_malloc(2000));
	__atomic_store_n(&next.malloc, found.malloc, __ATOMIC_RELAXED);
	return this_thread.has_witnessed;
}
