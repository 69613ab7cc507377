/* A library that swapper loads, under two names. */
#include <stddef.h>
#include <sys/mman.h>

void map_and_touch(size_t bytes);

void map_and_touch(size_t bytes)
{
	volatile char *block = mmap(NULL, bytes, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	for (size_t i = 0; i < bytes; i += 4096)
		block[i] = 1;
	munmap((void *)block, bytes);
}
