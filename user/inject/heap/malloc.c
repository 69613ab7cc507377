/*
 * C's allocation functions. Each passes its call on unchanged, so blocks are the next allocator's
 * own. The counting halves are functions apart, so that an idle call is a test and a jump.
 */
#include <malloc.h>
#include <stdlib.h>

#include "inject/heap/next.h"
#include "inject/heap/thread.h"

#define COUNTING static __attribute__((noinline))
#define LIST(...) __VA_ARGS__

#define ALLOCATING(name, parameters, arguments, requested)                  \
	COUNTING void *counting_##name(LIST parameters, const void *caller) \
	{                                                                   \
		if (!thread_enter())                                        \
			return next.name arguments;                         \
                                                                            \
		void *block = next.name arguments;                          \
                                                                            \
		thread_count_allocation(block, requested, 0, caller);       \
		thread_leave();                                             \
		return block;                                               \
	}                                                                   \
                                                                            \
	INJECT_EXPORT void *name parameters                                 \
	{                                                                   \
		if (heap_is_idle())                                         \
			return next.name arguments;                         \
		return counting_##name(LIST arguments, CALLER);             \
	}

/* clang-format off */
ALLOCATING(malloc, (size_t bytes), (bytes), bytes)
ALLOCATING(calloc, (size_t count, size_t bytes), (count, bytes), saturated_product(count, bytes))
ALLOCATING(memalign, (size_t alignment, size_t bytes), (alignment, bytes), bytes)
ALLOCATING(aligned_alloc, (size_t alignment, size_t bytes), (alignment, bytes), bytes)
ALLOCATING(valloc, (size_t bytes), (bytes), bytes)
ALLOCATING(pvalloc, (size_t bytes), (bytes), bytes)
/* clang-format on */

COUNTING int counting_posix_memalign(void **block, size_t alignment, size_t bytes,
				     const void *caller)
{
	if (!thread_enter())
		return next.posix_memalign(block, alignment, bytes);

	int error = next.posix_memalign(block, alignment, bytes);

	thread_count_allocation(error ? NULL : *block, bytes, 0, caller);
	thread_leave();
	return error;
}

INJECT_EXPORT int posix_memalign(void **block, size_t alignment, size_t bytes)
{
	if (heap_is_idle())
		return next.posix_memalign(block, alignment, bytes);
	return counting_posix_memalign(block, alignment, bytes, CALLER);
}

/* An allocator's free calls nothing that is interposed, so it can be left to a jump. */
COUNTING void counting_free(void *block)
{
	if (block && thread_enter()) {
		thread_count_free(block);
		thread_leave();
	}
	next.free(block);
}

INJECT_EXPORT void free(void *block)
{
	if (heap_is_idle() || thread_skips_free(block))
		next.free(block);
	else
		counting_free(block);
}

COUNTING void *counting_realloc(void *old, size_t bytes, const void *caller)
{
	if (!thread_enter())
		return next.realloc(old, bytes);

	bool was_followed = old && followed_may_have(old) &&
			    thread_release(old, bytes ? RELEASE_RESIZED : RELEASE_FREED);
	void *block = next.realloc(old, bytes);

	if (old && (block || !bytes))
		this_thread.last_block = NULL;
	else if (was_followed)
		thread_undo_release(old);
	if (block || bytes || !old)
		thread_count_allocation(block, bytes, old && bytes ? SAMPLE_RESIZED : 0, caller);
	thread_leave();
	return block;
}

INJECT_EXPORT void *realloc(void *old, size_t bytes)
{
	if (heap_is_idle())
		return next.realloc(old, bytes);
	return counting_realloc(old, bytes, CALLER);
}
