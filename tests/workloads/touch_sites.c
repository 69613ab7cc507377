/*
 * Allocates and touches memory from known lines. For each case it prints the start of its region,
 * the line that allocated it, and the bytes that each line touched first.
 *
 * usage: touch_sites LIBRARY      which defines library_array
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <inttypes.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/shm.h>
#include <unistd.h>

#include "workload.h"

#ifndef PAGE
#define PAGE 4096UL
#endif
#define GLOBAL_BYTES (2 * MIB)
#define BLOCK_BYTES (512 * PAGE)

/* Each of these notes its own line, so a use must fit on one. */
#define ALLOCATE(call) (allocated = __LINE__, (char *)(call))
#define MAP(bytes, flags) \
	ALLOCATE(mmap(fresh_address(), bytes, PROT_READ | PROT_WRITE, (flags) | ANON, -1, 0))
#define ANON (MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE)
#define TOUCH(bytes, action) (touched[__LINE__] += (bytes), (void)(action))
#define WRITE(address) TOUCH(PAGE, *(volatile char *)(address) = 1)

static int allocated;
static size_t touched[1024];
/* Through this, the compiler can neither inline memset nor join two calls. */
static void *(*volatile set)(void *, int, size_t) = memset;

char zeroed_array[GLOBAL_BYTES] __attribute__((aligned(PAGE)));
static char given_array[GLOBAL_BYTES / 4] __attribute__((aligned(PAGE))) = { 1 };
static char early_array[GLOBAL_BYTES] __attribute__((aligned(PAGE)));

static void expect(const char *name, const char *start)
{
	const char *comma = "";

	printf("{\"case\":\"%s\",\"start\":\"%#" PRIxPTR
	       "\",\"tid\":%d,\"allocated\":%d,\"touched\":{",
	       name, (uintptr_t)start, gettid(), allocated);
	for (size_t line = 0; line < LENGTH(touched); line++) {
		if (touched[line])
			printf("%s\"%zu\":%zu", comma, line, touched[line]);
		comma = touched[line] ? "," : comma;
		touched[line] = 0;
	}
	printf("}}\n");
	allocated = 0;
}

static char *page_after(char *address)
{
	return address + -(uintptr_t)address % PAGE;
}

PROBED static void in_order(void)
{
	char *start = MAP(1000 * PAGE, 0);

	for (size_t i = 0; i < 1000; i++)
		WRITE(start + i * PAGE);
	expect("in_order", start);
}

PROBED static void single_pages(void)
{
	char *start = MAP(2 * PAGE, 0);

	WRITE(start);
	WRITE(start + PAGE);
	expect("single_pages", start);
}

PROBED static void alternating(void)
{
	char *start = MAP(1200 * PAGE, 0);

	for (size_t i = 0; i < 400; i++) {
		WRITE(start + i * PAGE);
		WRITE(start + (400 + i) * PAGE);
		WRITE(start + (800 + i) * PAGE);
	}
	expect("alternating", start);
}

PROBED static void at_random(void)
{
	char *start = MAP(1024 * PAGE, 0);

	for (size_t i = 0; i < 1024; i += 2) {
		WRITE(start + i * 617 % 1024 * PAGE);
		WRITE(start + (i + 1) * 617 % 1024 * PAGE);
	}
	expect("at_random", start);
}

PROBED static void two_memsets(void)
{
	char *start = MAP(500 * PAGE, 0);

	TOUCH(203 * PAGE, set(start, 1, 203 * PAGE));
	TOUCH(297 * PAGE, set(start + 203 * PAGE, 1, 297 * PAGE));
	expect("two_memsets", start);
}

PROBED static void wrapper(char *start, size_t bytes)
{
	set(start, 1, bytes);
	__asm__ volatile(""); /* no tail call */
}

/* The two stacks differ only further out. */
PROBED static void two_wrappers(const char *name, size_t first, size_t second, bool huge)
{
	char *start = MAP(first + second, 0);

	REQUIRE(prctl(PR_SET_THP_DISABLE, !huge, 0, 0, 0) == 0);
	madvise(start, first + second, MADV_HUGEPAGE);
	TOUCH(first, wrapper(start, first));
	TOUCH(second, wrapper(start + first, second));
	REQUIRE(prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0) == 0);
	expect(name, start);
}

PROBED static void by_the_kernel(void)
{
	int zero = open("/dev/zero", O_RDONLY);
	char *start = MAP(300 * PAGE, 0);

	TOUCH(300 * PAGE, REQUIRE(read(zero, start, 300 * PAGE) == 300 * PAGE));
	expect("read", start);
	TOUCH(200 * PAGE, start = MAP(200 * PAGE, MAP_POPULATE));
	expect("populate", start);
}

PROBED static void moved_and_shared(void)
{
	char *start = MAP(PAGE, 0), *to = fresh_address();
	int flags = MREMAP_MAYMOVE | MREMAP_FIXED;

	start = ALLOCATE(mremap(start, PAGE, 100 * PAGE, flags, to));
	TOUCH(100 * PAGE, set(start, 1, 100 * PAGE));
	expect("mremap", start);

	int segment = shmget(IPC_PRIVATE, 100 * PAGE, 0600);

	start = ALLOCATE(shmat(segment, fresh_address(), 0));
	REQUIRE(shmctl(segment, IPC_RMID, NULL) == 0);
	TOUCH(100 * PAGE, set(start, 1, 100 * PAGE));
	expect("shmat", start);
}

PROBED static void globals(const char *library)
{
	TOUCH(sizeof(zeroed_array), set(zeroed_array, 1, sizeof(zeroed_array)));
	expect("zeroed_array", zeroed_array);
	TOUCH(sizeof(given_array), set(given_array, 1, sizeof(given_array)));
	expect("given_array", given_array);

	char *array = dlsym(dlopen(library, RTLD_NOW), "library_array");

	REQUIRE(array);
	TOUCH(MIB, set(array, 1, MIB));
	expect("library_array", array);
}

/* Pages at a block's ends may hold other things too. */
#define FILL(block) TOUCH(MIB, set(page_after(block) + PAGE, 1, MIB))

PROBED static void blocks(void)
{
	char *block = ALLOCATE(malloc(BLOCK_BYTES));

	FILL(block);
	expect("mapped_block", page_after(block) - PAGE);
	mallopt(M_MMAP_MAX, 0);
	mallopt(M_TRIM_THRESHOLD, 1 << 30);

	char *old_break = sbrk(0);

	block = ALLOCATE(malloc(BLOCK_BYTES));
	TOUCH(MIB, set(page_after(old_break) + PAGE, 1, MIB));
	printf("{\"old_break\":\"%p\"}\n", (void *)page_after(old_break));
	expect("heap_block", page_after(block));
	free(block);

	/* The same addresses, and pages that the first block left untouched. */
	block = ALLOCATE(malloc(BLOCK_BYTES - 8 * PAGE));
	TOUCH(10 * PAGE, set(page_after(block) + 400 * PAGE, 1, 10 * PAGE));
	expect("reused_block", page_after(block));
}

PROBED static void *in_thread(void *name)
{
	char local[100 * PAGE];
	char *block = ALLOCATE(malloc(BLOCK_BYTES));

	FILL(block);
	expect(name, page_after(block));
	set(local, 1, sizeof(local));
	return NULL;
}

static void *sleeper(void *barrier)
{
	printf("{\"sleeper\":%d}\n", gettid());
	pthread_barrier_wait(barrier);
	pause();
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_barrier_t started;

	REQUIRE(argc == 2 && page_size() == PAGE);
	REQUIRE(prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0) == 0);
	pthread_barrier_init(&started, NULL, 2);
	start_thread(sleeper, &started);
	pthread_barrier_wait(&started);
	set(early_array, 1, sizeof(early_array));
	gate("ready");
	in_order();
	single_pages();
	alternating();
	at_random();
	two_memsets();
	two_wrappers("two_wrappers", 203 * PAGE, 297 * PAGE, false);
	two_wrappers("huge_wrappers", 6 * MIB, 4 * MIB, true);
	by_the_kernel();
	moved_and_shared();
	blocks();
	globals(argv[1]);
	join_thread(start_thread(in_thread, "arena_block"));
	join_thread(start_thread(in_thread, "second_arena_block"));
	fflush(stdout);
	gate("done");
	return 0;
}
