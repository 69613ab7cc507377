/*
 * Splits, moves, grows and replaces mappings, then forks and execs. Prints each mapping's addresses
 * with the bytes touched in it, and its own count of the calls.
 */
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/shm.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "workload.h"

#define PRIVATE (MAP_PRIVATE | MAP_ANONYMOUS)

enum op {
	MMAP,
	MUNMAP,
	MREMAP,
	BRK,
	SHMAT,
	SHMDT,
	OP_COUNT
};

static struct tally {
	const char *op;
	size_t calls, errors, bytes;
} tallies[OP_COUNT] = {
	{ .op = "mmap" }, { .op = "munmap" }, { .op = "mremap" },
	{ .op = "brk" },  { .op = "shmat" },  { .op = "shmdt" },
};

static size_t pages(size_t count)
{
	return count * page_size();
}

static void succeeded(enum op op, size_t page_count)
{
	tallies[op].calls++;
	tallies[op].bytes += pages(page_count);
}

static void failed(enum op op)
{
	tallies[op].calls++;
	tallies[op].errors++;
}

static char *map(char *address, size_t count, int flags, int fd)
{
	succeeded(MMAP, count);
	/* One byte short: the kernel rounds up to whole pages. */
	return map_small(address, pages(count) - 1, flags, fd);
}

static char *map_fresh(size_t count)
{
	return map(fresh_address(), count, PRIVATE, -1);
}

static void unmap(char *start, size_t count)
{
	REQUIRE(munmap(start, pages(count)) == 0);
	succeeded(MUNMAP, count);
}

/* In place if `to` is `start`. */
static void remap(char *start, size_t old_count, char *to, size_t count)
{
	int flags = to == start ? 0 : MREMAP_MAYMOVE | MREMAP_FIXED;

	REQUIRE(mremap(start, pages(old_count), pages(count), flags, to) == to);
	succeeded(MREMAP, count);
}

static void touch(char *start, size_t first, size_t count)
{
	write_pages(start + pages(first), pages(count));
}

static void expect(const char *name, char *start, size_t count, size_t touched)
{
	printf("{\"case\":\"%s\",\"pid\":%d,\"start\":\"%p\",\"end\":\"%p\",\"bytes\":%zu}\n", name,
	       getpid(), (void *)start, (void *)(start + pages(count)), pages(touched));
}

static void adjacent(void)
{
	char *low = map_fresh(5), *high = map(low + pages(5), 7, PRIVATE, -1);

	touch(low, 0, 12);
	expect("adjacent", low, 5, 5);
	expect("adjacent", high, 7, 7);
}

static void split(void)
{
	char *start = map_fresh(30);

	touch(start, 0, 2);
	unmap(start + pages(10), 5);
	REQUIRE(mprotect(start + pages(20), pages(3), PROT_READ) == 0);
	touch(start, 2, 8);
	touch(start, 15, 5);
	touch(start, 23, 7);
	expect("split", start, 30, 22);
}

static void replaced(void)
{
	char *outer = map_fresh(20);

	touch(outer, 0, 10);

	char *inner = map(outer + pages(8), 4, PRIVATE | MAP_FIXED, -1);

	touch(outer, 0, 20);
	expect("replaced", outer, 20, 18);
	expect("replaced", inner, 4, 4);
}

static void reused(void)
{
	char *start = map_fresh(9);

	touch(start, 0, 4);
	unmap(start, 9);
	map(start, 9, PRIVATE, -1);
	touch(start, 4, 5);
	expect("reused", start, 9, 4);
	expect("reused", start, 9, 5);
}

static void moved(void)
{
	char *from = map_fresh(6), *to = fresh_address();

	touch(from, 0, 4);
	remap(from, 6, to, 16);
	touch(to, 0, 10);
	REQUIRE(madvise(to, pages(16), MADV_POPULATE_WRITE) == 0);
	expect("moved", from, 6, 4);
	expect("moved", to, 16, 12);
}

static void grown(void)
{
	char *start = map_fresh(3);

	touch(start, 0, 3);
	remap(start, 3, start, 11);
	touch(start, 0, 11);
	expect("grown", start, 11, 11);
}

static void shared(void)
{
	int fd = memfd_create("a \"quoted\"\tname", 0);

	REQUIRE(fd >= 0 && ftruncate(fd, (off_t)pages(6)) == 0);

	char *start = map(fresh_address(), 6, MAP_SHARED, fd);

	touch(start, 0, 6);
	expect("memfd", start, 6, 6);

	int segment = shmget(IPC_PRIVATE, pages(4), 0600);

	start = fresh_address();
	REQUIRE(segment >= 0 && shmat(segment, start, 0) == start);
	REQUIRE(shmctl(segment, IPC_RMID, NULL) == 0);
	touch(start, 0, 3);
	REQUIRE(shmdt(start) == 0);
	succeeded(SHMAT, 4);
	succeeded(SHMDT, 4);
	expect("segment", start, 4, 3);
}

static void move_break(char *to, size_t count)
{
	REQUIRE(syscall(SYS_brk, to) == (long)to);
	succeeded(BRK, count);
}

static void heap(char *start)
{
	move_break(start + pages(8), 8);
	touch(start, 0, 8);
	move_break(start + pages(20), 12);
	touch(start, 8, 12);
	move_break(start + pages(15), 5);
	expect("heap", start, 20, 20);
}

static void failures(void)
{
	char *nowhere = fresh_address();

	REQUIRE(mmap(NULL, pages(1), PROT_READ, MAP_PRIVATE, -1, 0) == MAP_FAILED);
	failed(MMAP);
	REQUIRE(munmap(nowhere + 1, pages(1)) != 0);
	failed(MUNMAP);
	REQUIRE(mremap(nowhere, pages(1), pages(2), 0) == MAP_FAILED);
	failed(MREMAP);
}

static void forked(void)
{
	char *start = map_fresh(13);

	touch(start, 0, 2);

	pid_t child = fork_child();

	if (!child) {
		touch(start, 2, 11);
		expect("forked", start, 13, 11);
		_exit(0);
	}
	reap_child(child);
	touch(start, 2, 3);
	expect("forked", start, 13, 5);
}

int main(int argc, char **argv)
{
	/* The first fresh address is the same before and after the exec. */
	char *early = map_small(fresh_address(), pages(10), PRIVATE, -1);

	if (argc > 1) {
		touch(early, 0, 7);
		expect("exec", early, 10, 7);
		gate("done");
		return 0;
	}

	char *heap_start = sbrk(0);

	REQUIRE(prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0) == 0);
	touch(early, 0, 4);
	gate("ready");
	touch(early, 0, 10);
	expect("exec", early, 10, 6);
	adjacent();
	split();
	replaced();
	reused();
	moved();
	grown();
	shared();
	heap(heap_start);
	failures();
	forked();
	for (const struct tally *tally = tallies; tally < tallies + OP_COUNT; tally++)
		printf("{\"op\":\"%s\",\"calls\":%zu,\"errors\":%zu,\"bytes\":%zu}\n", tally->op,
		       tally->calls, tally->errors, tally->bytes);
	execl(argv[0], argv[0], "again", NULL);
	return 1;
}
