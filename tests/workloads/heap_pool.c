/* An allocator that returns from a function which stepscope does not know. */
#include <stddef.h>

void *pool_take(size_t bytes);
void *valloc(size_t bytes);

void *pool_take(size_t bytes)
{
	static _Alignas(4096) char pool[16][4096];
	static size_t used;

	return bytes <= sizeof(*pool) && used < 16 ? pool[used++] : NULL;
}

/* A tail call through the PLT. */
void *valloc(size_t bytes)
{
	return pool_take(bytes);
}
