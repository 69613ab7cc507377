/*
 * Calls of the allocator with known answers. Each scene runs in a thread of its own, and prints
 * what that thread's heap rows must add up to.
 *
 * usage: heap SCENE...
 */
#include <malloc.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <new>

#include "workload.h"

extern "C" {
__attribute__((weak)) void *mallocx(size_t size, int flags);
__attribute__((weak)) void *rallocx(void *block, size_t size, int flags);
__attribute__((weak)) size_t xallocx(void *block, size_t size, size_t extra, int flags);
__attribute__((weak)) void dallocx(void *block, int flags);
__attribute__((weak)) void sdallocx(void *block, size_t size, int flags);
}

static volatile size_t too_much = SIZE_MAX / 4;
static void *volatile sink;
static void *early[2];

/* Without stdio's buffer, which would be allocated. */
#define EXPECT(format, ...)                                                                    \
	do {                                                                                   \
		char line[400];                                                                \
		int length = snprintf(line, sizeof(line),                                      \
				      "{\"scene\":\"%s\",\"tid\":%d,\"sums\":{" format "}}\n", \
				      __func__, gettid(), __VA_ARGS__);                        \
		REQUIRE(write(STDOUT_FILENO, line, length) == length);                         \
	} while (0)
#define ALL_FREED(count, bytes)                                                                 \
	EXPECT("\"allocations\":%d,\"bytes\":%d,\"frees\":%d,\"freed_bytes\":%d", count, bytes, \
	       count, bytes)

static void *kept(void *block)
{
	REQUIRE(block);
	return sink = block;
}

static void c_forms()
{
	void *block;

	free(kept(malloc(1)));
	free(kept(calloc(2, 5)));
	free(kept(calloc(10, 1000)));
	free(kept(realloc(sink = nullptr, 100)));
	free(kept(reallocarray(nullptr, 20, 50)));
	free(kept(memalign(8, 20)));
	free(kept(memalign(256, 200)));
	free(kept(aligned_alloc(64, 2048)));
	REQUIRE(posix_memalign(&block, 128, 30000) == 0);
	free(block);
	free(kept(valloc(400)));
	free(kept(malloc(0)));
	free(kept(malloc(3000000)));
	free(sink = nullptr);
	ALL_FREED(12, 1 + 10 + 10000 + 100 + 1000 + 20 + 200 + 2048 + 30000 + 400 + 3000000);
}

/* jemalloc has no pvalloc. */
static void own_forms()
{
	if (!mallocx) {
		free(kept(pvalloc(4096)));
		ALL_FREED(1, 4096);
		return;
	}

	void *block = kept(rallocx(kept(mallocx(10, 0)), 1000, 0));

	REQUIRE(xallocx(block, 1010, 0, 0) >= 1010);
	REQUIRE(xallocx(block, 5000, 0, 0) < 5000);
	dallocx(block, 0);
	sdallocx(kept(mallocx(300, 0)), 300, 0);
	ALL_FREED(4, 10 + 1000 + 1010 + 300);
}

static void cpp_forms()
{
	const std::align_val_t wide{ 64 };

	operator delete(kept(operator new(1)));
	operator delete[](kept(operator new[](2)));
	operator delete(kept(operator new(4)), 4);
	operator delete[](kept(operator new[](8)), 8);
	operator delete(kept(operator new(16, std::nothrow)), std::nothrow);
	operator delete[](kept(operator new[](32, std::nothrow)), std::nothrow);
	operator delete(kept(operator new(64, wide)), wide);
	operator delete[](kept(operator new[](128, wide)), wide);
	operator delete(kept(operator new(256, wide)), 256, wide);
	operator delete[](kept(operator new[](512, wide)), 512, wide);
	operator delete(kept(operator new(1024, wide, std::nothrow)), wide, std::nothrow);
	operator delete[](kept(operator new[](2048, wide, std::nothrow)), wide, std::nothrow);
	operator delete(kept(operator new(1 << 20)));
	ALL_FREED(13, 4095 + (1 << 20));
}

static void failures()
{
	void *block = kept(malloc(7)), *none;

	REQUIRE(!malloc(too_much));
	REQUIRE(!calloc(too_much, 8));
	REQUIRE(!realloc(sink, too_much));
	REQUIRE(!reallocarray(sink, too_much + 1, 4));
	REQUIRE(posix_memalign(&none, 3, 8) != 0);
	free(block);
	EXPECT("\"allocations\":1,\"bytes\":7,\"frees\":1,\"errors\":%d", 5);
}

static void chains()
{
	for (int i = 0; i < 3; i++) {
		void *block = kept(malloc(10));

		for (size_t bytes = 100; bytes <= 1000000; bytes *= 10)
			block = kept(realloc(block, bytes));
		REQUIRE(!realloc(block, 0));
	}
	EXPECT("\"allocations\":18,\"bytes\":%d,\"frees\":18,\"reallocs\":15,\"realloc_chains\":3,"
	       "\"longest_chain\":5,\"min_bytes\":10,\"max_bytes\":1000000",
	       3 * 1111110);
}

static void tiny()
{
	for (int i = 0; i < 400; i++)
		free(kept(malloc(1 + i % 8))); /* tiny with malloc */
	for (int i = 0; i < 100; i++)
		delete (int *)kept(new int); /* tiny with new */
	EXPECT("\"allocations\":500,\"bytes\":%d,\"temporaries\":500,\"min_bytes\":1,\"max_bytes\":"
	       "8",
	       50 * 36 + 400);
}

static void leaks()
{
	void *blocks[1000];

	for (void *&block : blocks)
		block = kept(malloc(24));
	for (int i = 0; i < 900; i++)
		free(blocks[i]);
	EXPECT("\"allocations\":1000,\"frees\":900,\"temporaries\":0,\"live_bytes\":%d", 2400);
}

/* The blocks are from before the attach. */
static void inherited()
{
	free(early[0]);
	free(kept(realloc(early[1], 500)));
	ALL_FREED(1, 500);
}

/* Threads free and resize each other's blocks, so that addresses pass between them. */
static void *swap_blocks(void *)
{
	static std::atomic<void *> shared;
	static pthread_barrier_t done;
	static int ready = pthread_barrier_init(&done, nullptr, 3);

	REQUIRE(ready == 0);
	for (int i = 0; i < 1000; i++)
		free(realloc(shared.exchange(malloc(2000)), 5000));
	pthread_barrier_wait(&done);
	free(shared.exchange(nullptr));
	ALL_FREED(2000, 7000000);
	return nullptr;
}

static void threads()
{
	pthread_t others[3];

	for (pthread_t &other : others)
		other = start_thread(swap_blocks, nullptr);
	for (pthread_t other : others)
		join_thread(other);
}

static void *reserve;

static void give_up_reserve()
{
	operator delete(reserve);
	operator delete(kept(operator new(70001)));
	std::set_new_handler(nullptr);
}

static PROBED void allocate_deeper()
{
	volatile char untouched[512];

	untouched[0] = 0;
	free(kept(malloc(70002 + untouched[0])));
}

/* The exceptions' own blocks are small, and differ between libraries. */
static void throws()
{
	int caught = 0;

	reserve = kept(operator new(70000));
	std::set_new_handler(give_up_reserve);
	for (int i = 0; i < 5; i++) {
		try {
			sink = operator new(too_much);
		} catch (const std::bad_alloc &) {
			caught++;
		}
		allocate_deeper();
	}
	REQUIRE(caught == 5 && !operator new(too_much, std::nothrow));
	EXPECT("\"live_bytes\":0,\"large\":%d", 7);
}

/* Waits within operator new, which then throws. */
static void waits()
{
	std::set_new_handler([] {
		gate("handler");
		std::set_new_handler(nullptr);
	});
	try {
		sink = operator new(too_much);
	} catch (const std::bad_alloc &) {
		puts("caught");
	}
}

/* The child has the parent's block, and frees it. After exec it plays "leaks". */
static void forks()
{
	void *block = kept(malloc(90000));
	pid_t child = fork_child();

	if (!child) {
		gate("child");
		free(block);
		kept(malloc(11));
		EXPECT("\"allocations\":1,\"frees\":0,\"live_bytes\":%d", 11);
		execl("/proc/self/exe", "heap", "leaks", nullptr);
		_exit(EXIT_FAILURE);
	}
	reap_child(child);
	EXPECT("\"large\":1,\"live_bytes\":%d", 90000);
}

extern "C" PROBED void heap_step()
{
	sink = nullptr;
}

static void steps()
{
	for (int step = 0; step < 5; step++) {
		heap_step();
		for (int i = 0; i <= step; i++)
			free(kept(malloc(100)));
	}
	heap_step();
}

static void large()
{
	char *block = (char *)kept(malloc(4 * MIB)); /* the large block */

	memset(block, 1, 4 * MIB);
}

/* For libheap_pool.so, whose blocks cannot be freed. */
static void pooled()
{
	kept(valloc(100));
	kept(valloc(20));
	free(kept(malloc(5)));
	kept(valloc(3));
	ALL_FREED(1, 5);
}

/* Too many for each to be sampled. The three lines differ in count and in bytes. */
static void *churn(void *scale)
{
	int rounds = 50000 * (int)(intptr_t)scale;

	for (int i = 0; i < rounds; i++) {
		for (int j = 0; j < 7; j++)
			free(kept(malloc(1))); /* many of one byte */
		free(kept(malloc(100)));       /* fewer of a hundred */
		if (i % 5 == 0)
			kept(malloc(600)); /* few that leak */
	}
	EXPECT("\"1\":[%d,%d],\"64\":[%d,%d],\"512\":[%d,%d]", 7 * rounds, 7 * rounds, rounds,
	       100 * rounds, rounds / 5, 120 * rounds);
	return nullptr;
}

static void churns()
{
	pthread_t other = start_thread(churn, (void *)2);

	churn((void *)1);
	join_thread(other);
}

static void pauses()
{
	gate("pause");
}

static void *play(void *name)
{
#define SCENE(scene)                           \
	if (strcmp((char *)name, #scene) == 0) \
	return scene(), nullptr
	SCENE(c_forms);
	SCENE(own_forms);
	SCENE(cpp_forms);
	SCENE(failures);
	SCENE(chains);
	SCENE(tiny);
	SCENE(leaks);
	SCENE(inherited);
	SCENE(threads);
	SCENE(throws);
	SCENE(waits);
	SCENE(forks);
	SCENE(steps);
	SCENE(large);
	SCENE(pooled);
	SCENE(churns);
	SCENE(pauses);
	give_up(__FILE__, __LINE__, "a known scene");
}

int main(int argc, char **argv)
{
	for (void *&block : early)
		block = malloc(50);
	/* A static program's unwinder keeps a table from its first use on. */
	try {
		throw std::bad_alloc();
	} catch (const std::bad_alloc &) {
		gate("ready");
	}
	for (int i = 1; i < argc; i++)
		join_thread(start_thread(play, argv[i]));
	gate("done");
}
