/*
 * A process with MPI loaded and many sleeping threads, of which each has untouched shared memory
 * just above its stack.
 *
 * usage: idle_threads COUNT
 *
 * After the gate "ready" it prints how many pages of that memory have come to exist.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "workload.h"

#define PART_BYTES (256 << 10)
#define MAX_THREADS 1024

static void *rest(void *unused)
{
	for (;;)
		pause();
	return unused;
}

/* Returns the shared memory. */
static char *add_thread(void)
{
	int access = PROT_READ | PROT_WRITE;
	char *stack = mmap(NULL, 2 * PART_BYTES, access, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	pthread_attr_t attributes;
	pthread_t thread;

	if (stack == MAP_FAILED ||
	    mmap(stack + PART_BYTES, PART_BYTES, access, MAP_SHARED | MAP_ANONYMOUS | MAP_FIXED, -1,
		 0) == MAP_FAILED ||
	    pthread_attr_init(&attributes) ||
	    pthread_attr_setstack(&attributes, stack, PART_BYTES) ||
	    pthread_create(&thread, &attributes, rest, NULL))
		exit(EXIT_FAILURE);
	return stack + PART_BYTES;
}

int main(int argc, char **argv)
{
	static char *shared[MAX_THREADS];
	long count = argc == 2 ? strtol(argv[1], NULL, 10) : 0, pages = 0;

	if (count < 1 || count > MAX_THREADS)
		return EXIT_FAILURE;
	for (long i = 0; i < count; i++)
		shared[i] = add_thread();
	gate("ready");
	for (long i = 0; i < count; i++) {
		unsigned char resident[PART_BYTES / 4096] = { 0 };

		if (mincore(shared[i], PART_BYTES, resident))
			return EXIT_FAILURE;
		for (size_t page = 0; page < sizeof(resident); page++)
			pages += resident[page] & 1;
	}
	printf("%ld\n", pages);
	return 0;
}
