/*
 * Many threads, mappings or processes, each of which does the same small piece of work.
 *
 * usage: crowd threads|mappings|processes COUNT
 *
 * Threads and mappings all exist at once, up to the gate "done"; processes are short, and a few
 * live at a time. The pages that it counts are on the last node with memory, and all its others on
 * the first, so that they can be told apart also in folded rows.
 */
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "nodes.h"
#include "workload.h"

#define PAGES 2
#define STACK_BYTES (256 * KIB)
#define HEAP_BYTES (64 * MIB)
#define CHILDREN_AT_ONCE 8

static int node, idle[2];
static pthread_barrier_t all_have_worked;

static void work(void)
{
	size_t bytes = PAGES * page_size();
	/* The page that is given back keeps the kernel from merging it with its neighbour. */
	char *start = map_small(NULL, bytes + page_size(), MAP_PRIVATE | MAP_ANONYMOUS, -1);
	int waiting;

	REQUIRE(munmap(start + bytes, page_size()) == 0);
	bind_range(start, bytes, node);
	write_pages(start, bytes);
	REQUIRE(ioctl(idle[0], FIONREAD, &waiting) == 0);
}

static void *work_and_stay(void *unused)
{
	work();
	pthread_barrier_wait(&all_have_worked);
	for (;;)
		pause();
	return unused;
}

static void play_threads(long count, char *stacks)
{
	pthread_attr_t attributes;
	pthread_t thread;

	REQUIRE(pthread_barrier_init(&all_have_worked, NULL, count + 1) == 0);
	REQUIRE(pthread_attr_init(&attributes) == 0);
	for (long i = 0; i < count; i++) {
		char *stack = stacks + i * STACK_BYTES;

		REQUIRE(pthread_attr_setstack(&attributes, stack, STACK_BYTES) == 0);
		REQUIRE(pthread_create(&thread, &attributes, work_and_stay, NULL) == 0);
	}
	pthread_barrier_wait(&all_have_worked);
}

static void play_processes(long count)
{
	int status;

	for (long i = 0; i < count + CHILDREN_AT_ONCE; i++) {
		if (i >= CHILDREN_AT_ONCE)
			REQUIRE(wait(&status) > 0 && status == 0);
		if (i < count && !fork_child()) {
			work();
			_exit(0);
		}
	}
}

static long faults_of(int who)
{
	struct rusage usage;

	REQUIRE(getrusage(who, &usage) == 0);
	return usage.ru_minflt + usage.ru_majflt;
}

/* So that the C library makes no mapping call of its own later. */
static void grow_heap(void)
{
	REQUIRE(mallopt(M_TOP_PAD, HEAP_BYTES) && mallopt(M_TRIM_THRESHOLD, 2 * HEAP_BYTES) &&
		mallopt(M_MMAP_MAX, 0));

	void *volatile block = malloc(MIB);

	free(block);
}

int main(int argc, char **argv)
{
	REQUIRE(argc == 3 && pipe(idle) == 0);

	bool threads = !strcmp(argv[1], "threads"), processes = !strcmp(argv[1], "processes");
	long count = number(argv[2]);
	struct node_list nodes = nodes_with_memory();
	char *stacks = threads ? map_private(count * STACK_BYTES) : NULL;

	REQUIRE(threads || processes || !strcmp(argv[1], "mappings"));
	bind_thread_memory(nodes.node[0]);
	REQUIRE(prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0) == 0);
	node = nodes.node[nodes.count - 1];
	grow_heap();

	long faults = faults_of(RUSAGE_SELF);

	gate("ready");
	if (threads)
		play_threads(count, stacks);
	else if (processes)
		play_processes(count);
	else
		for (long i = 0; i < count; i++)
			work();
	printf("{\"pid\":%d,\"node\":%d,\"processes\":%ld,\"mappings\":%ld,\"ioctls\":%ld,"
	       "\"bytes\":%ld,\"faulted_bytes\":%ld}\n",
	       getpid(), node, processes ? count : 0, 2 * count, count,
	       count * PAGES * (long)page_size(),
	       (faults_of(RUSAGE_SELF) + faults_of(RUSAGE_CHILDREN) - faults) * (long)page_size());
	gate("done");
	return 0;
}
