/*
 * Plays the ways in which a page can land on a node, or only seem to, and prints the rows that a
 * tracer owes for each, with nodes and bytes from move_pages.
 *
 * usage: placement CASE...
 *
 * Each case has regions and threads of its own, so that one trace serves them all.
 */
#include <errno.h>
#include <fcntl.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/shm.h>
#include <unistd.h>

#include "nodes.h"
#include "workload.h"

#ifndef MADV_COLLAPSE
#define MADV_COLLAPSE 25
#endif

#define PRIVATE (MAP_PRIVATE | MAP_ANONYMOUS)
#define SHARED (MAP_SHARED | MAP_ANONYMOUS)
#define HUGE huge_page_size()
/* An odd number of pages, so that no batch of a round size ends with the slice. */
#define SLICE (37 * page_size())
#define UNPINNED (-1)

/* A range of one region, and the thread that is to be credited with its pages. */
struct touch {
	char *region;
	size_t offset, bytes;
	const char *backing; /* NULL for anon */
	size_t page_size;    /* 0 for the base size */
	const char *kind;    /* NULL for first_touch */
	pid_t tid;
	int cpu_node;
};

static const char *current_case;
static struct node_list cpus, memories;
/* Two nodes with CPUs; the same one on a machine that has no other. */
static int home, away;

static char *start_of(const struct touch *touch)
{
	return touch->region + touch->offset;
}

static void begin_row(const char *kind, const char *region)
{
	printf("{\"case\":\"%s\",\"kind\":\"%s\",\"pid\":%d,\"start\":\"%p\"", current_case, kind,
	       getpid(), (const void *)region);
}

static void expect_nothing(const char *region)
{
	begin_row("first_touch", region);
	printf(",\"bytes\":0}\n");
}

static void expect_on_node(const struct touch *touch, int node, size_t bytes)
{
	begin_row(touch->kind ? touch->kind : "first_touch", touch->region);
	if (touch->cpu_node != UNPINNED)
		printf(",\"cpu_node\":%d", touch->cpu_node);
	printf(",\"pinned\":%s,\"tid\":%d,\"page_node\":%d,\"backing\":\"%s\",\"page_size\":%zu,"
	       "\"bytes\":%zu}\n",
	       touch->cpu_node == UNPINNED ? "false" : "true", touch->tid, node,
	       touch->backing ? touch->backing : "anon",
	       touch->page_size ? touch->page_size : page_size(), bytes);
}

static void expect(const struct touch *touch)
{
	size_t on_node[MAX_NODES];

	REQUIRE(locate_range(start_of(touch), touch->bytes, on_node) == touch->bytes);
	for (int node = 0; node < MAX_NODES; node++)
		if (on_node[node])
			expect_on_node(touch, node, on_node[node]);
}

static void expect_resident(const char *phase, char *region, size_t bytes)
{
	size_t on_node[MAX_NODES];

	REQUIRE(locate_range(region, bytes, on_node) > 0);
	for (int node = 0; node < MAX_NODES; node++) {
		if (!on_node[node])
			continue;
		begin_row("resident", region);
		printf(",\"phase\":\"%s\",\"node\":%d,\"bytes\":%zu}\n", phase, node,
		       on_node[node]);
	}
}

/* A range that the calling thread is about to touch from `node`. */
static struct touch from_node(int node, char *region, size_t bytes)
{
	run_on_node(node);
	return (struct touch){
		.region = region, .bytes = bytes, .tid = gettid(), .cpu_node = node
	};
}

static void write_and_expect(const struct touch *touch)
{
	write_pages(start_of(touch), touch->bytes);
	expect(touch);
}

/* One write per large page: the range is then whole only if the pages really are that large. */
static void write_large_and_expect(struct touch *touch, size_t size)
{
	touch->page_size = size;
	for (size_t offset = 0; offset < touch->bytes; offset += size)
		write_pages(start_of(touch) + offset, 1);
	expect(touch);
}

static char *map_plain(size_t bytes, int flags)
{
	char *region = mmap(fresh_address(), bytes, PROT_READ | PROT_WRITE,
			    flags | MAP_FIXED_NOREPLACE, -1, 0);

	REQUIRE(region != MAP_FAILED);
	return region;
}

static char *map_transparent(size_t bytes)
{
	char *region = map_plain(bytes, PRIVATE);

	REQUIRE(madvise(region, bytes, MADV_HUGEPAGE) == 0);
	return region;
}

static int new_memfd(size_t bytes)
{
	int fd = memfd_create("placement", 0);

	REQUIRE(fd >= 0 && ftruncate(fd, (off_t)bytes) == 0);
	return fd;
}

static void *write_and_exit(void *argument)
{
	struct touch *touch = argument;

	run_on_node(touch->cpu_node);
	touch->tid = gettid();
	write_pages(start_of(touch), touch->bytes);
	return NULL;
}

static sem_t written;

static void *write_and_sleep(void *argument)
{
	write_and_exit(argument);
	REQUIRE(sem_post(&written) == 0);
	for (;;)
		pause();
}

static struct touch by_sleeping_thread(void)
{
	struct touch touch = { .region = map_private(SLICE), .bytes = SLICE, .cpu_node = away };

	start_thread(write_and_sleep, &touch);
	REQUIRE(sem_wait(&written) == 0);
	return touch;
}

static struct touch by_exiting_thread(void)
{
	struct touch touch = { .region = map_private(SLICE), .bytes = SLICE, .cpu_node = away };

	join_thread(start_thread(write_and_exit, &touch));
	return touch;
}

static void play_local(void)
{
	char *region = map_private(cpus.count * SLICE);

	for (int i = 0; i < cpus.count; i++) {
		struct touch touch = { .region = region,
				       .offset = i * SLICE,
				       .bytes = SLICE,
				       .cpu_node = cpus.node[i] };

		join_thread(start_thread(write_and_exit, &touch));
		expect(&touch);
	}
}

static void play_remote(void)
{
	for (int i = 0; i < cpus.count; i++) {
		for (int j = 0; j < memories.count; j++) {
			struct touch touch = from_node(cpus.node[i], map_private(SLICE), SLICE);

			bind_thread_memory(memories.node[j]);
			write_and_expect(&touch);
		}
	}
}

static void play_moving_thread(void)
{
	char *region = map_private(2 * SLICE);
	struct touch first = from_node(home, region, SLICE);

	bind_range(region, 2 * SLICE, memories.node[0]);
	write_pages(region, SLICE);

	struct touch second = from_node(away, region, SLICE);

	second.offset = SLICE;
	write_and_expect(&second);
	expect(&first);
}

static void play_unpinned(void)
{
	struct touch touch = from_node(home, map_private(SLICE), SLICE);

	run_anywhere();
	touch.cpu_node = UNPINNED;
	write_and_expect(&touch);
}

static void play_mbind(void)
{
	size_t bytes = memories.count * SLICE;
	struct touch touch = from_node(home, map_private(bytes), bytes);

	for (int i = 0; i < memories.count; i++)
		bind_range(touch.region + i * SLICE, SLICE, memories.node[i]);
	write_and_expect(&touch);
}

static void play_interleave(void)
{
	struct touch touch = from_node(away, map_private(3 * SLICE), 3 * SLICE);

	interleave_range(touch.region, touch.bytes);
	write_and_expect(&touch);
}

static void play_scattered(void)
{
	struct touch touch = from_node(home, map_private(4 * MIB), 4 * MIB);

	interleave_range(touch.region, touch.bytes);
	write_scattered(touch.region, touch.bytes);
	expect(&touch);
}

static void play_thp(void)
{
	struct touch touch = from_node(away, map_transparent(3 * HUGE), 3 * HUGE);

	interleave_range(touch.region, touch.bytes);
	write_large_and_expect(&touch, HUGE);
}

/* Needs 64 KiB transparent huge pages enabled. */
static void play_mthp(void)
{
	struct touch touch = from_node(away, map_transparent(MIB), MIB);

	write_large_and_expect(&touch, 64 * KIB);
}

static void hugetlb(int flags)
{
	struct touch touch = from_node(away, map_plain(2 * HUGE, flags | MAP_HUGETLB), 2 * HUGE);

	touch.backing = "hugetlb";
	interleave_range(touch.region, touch.bytes);
	write_large_and_expect(&touch, HUGE);
}

static void play_hugetlb(void)
{
	hugetlb(PRIVATE);
}

static void play_shared_hugetlb(void)
{
	hugetlb(SHARED);
}

static void play_copy_on_write(void)
{
	struct touch original = from_node(home, map_private(2 * SLICE), 2 * SLICE);

	write_and_expect(&original);

	pid_t child = fork_child();

	if (!child) {
		struct touch copy = from_node(away, original.region, SLICE);

		read_pages(original.region, original.bytes);
		write_and_expect(&copy);
		_exit(0);
	}
	reap_child(child);
}

static void play_private_file(void)
{
	int fd = new_memfd(SLICE);

	REQUIRE(fallocate(fd, 0, 0, (off_t)SLICE) == 0);

	struct touch touch =
		from_node(away, map_small(fresh_address(), SLICE, MAP_PRIVATE, fd), SLICE);

	write_and_expect(&touch);
}

static void play_populate(void)
{
	struct touch touch = from_node(away, NULL, SLICE);

	/* The pages come before madvise could ask for small ones. */
	REQUIRE(prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0) == 0);
	touch.region = map_plain(SLICE, PRIVATE | MAP_POPULATE);
	REQUIRE(prctl(PR_SET_THP_DISABLE, 0, 0, 0, 0) == 0);
	expect(&touch);

	touch.region = map_private(SLICE);
	interleave_range(touch.region, SLICE);
	REQUIRE(madvise(touch.region, SLICE, MADV_POPULATE_WRITE) == 0);
	expect(&touch);

	touch.region = map_private(SLICE);
	REQUIRE(mlock(touch.region, SLICE) == 0);
	expect(&touch);
}

static void play_kernel_write(void)
{
	struct touch touch = from_node(away, map_private(SLICE), SLICE);
	int fd = open("/dev/zero", O_RDONLY);

	REQUIRE(fd >= 0 && read(fd, touch.region, SLICE) == (ssize_t)SLICE);
	expect(&touch);
}

static void play_shmem(void)
{
	int segment = shmget(IPC_PRIVATE, SLICE, 0600);
	char *address = fresh_address();

	REQUIRE(segment >= 0 && shmat(segment, address, 0) == address);
	REQUIRE(shmctl(segment, IPC_RMID, NULL) == 0);

	char *regions[] = {
		address,
		map_small(fresh_address(), SLICE, SHARED, -1),
		map_small(fresh_address(), SLICE, MAP_SHARED, new_memfd(SLICE)),
	};

	for (size_t i = 0; i < LENGTH(regions); i++) {
		struct touch touch = from_node(away, regions[i], SLICE);

		touch.backing = "shmem";
		interleave_range(touch.region, SLICE);
		write_and_expect(&touch);
	}
}

/* Allocates shared pages from one node, then reads them through a second mapping from another. */
static struct touch map_twice(void)
{
	int fd = new_memfd(SLICE);
	struct touch touch =
		from_node(home, map_small(fresh_address(), SLICE, MAP_SHARED, fd), SLICE);

	touch.backing = "shmem";
	write_and_expect(&touch);
	touch = from_node(away, map_small(fresh_address(), SLICE, MAP_SHARED, fd), SLICE);
	touch.backing = "shmem";
	read_pages(touch.region, SLICE);
	return touch;
}

static void play_shared_once(void)
{
	expect_nothing(map_twice().region);
}

static void play_mapped_existing(void)
{
	struct touch touch = map_twice();

	touch.kind = "mapped_existing";
	expect(&touch);
}

/* Needs $UNCACHED_FILE: a file on a disk that nothing has mapped. */
static void play_page_cache(void)
{
	const char *path = getenv("UNCACHED_FILE");

	REQUIRE(path);

	int fd = open(path, O_RDONLY);

	REQUIRE(fd >= 0 && posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED) == 0);

	struct touch touch =
		from_node(away, map_small(fresh_address(), SLICE, MAP_PRIVATE, fd), SLICE);

	/* Without read-ahead, each fault allocates the page that it maps and no other. */
	REQUIRE(madvise(touch.region, SLICE, MADV_RANDOM) == 0);
	touch.backing = "file";
	read_pages(touch.region, SLICE);
	expect(&touch);
}

static pthread_barrier_t starting_line;

static void *run_race(void *touch)
{
	run_on_node(((struct touch *)touch)->cpu_node);
	pthread_barrier_wait(&starting_line);
	return write_and_exit(touch);
}

/* Each racer allocates on its own node, so a page's node tells who won it. */
static void race(int flags, const char *backing)
{
	size_t bytes = 16 * MIB, on_node[MAX_NODES];
	struct touch first = from_node(home, map_small(fresh_address(), bytes, flags, -1), bytes);

	first.backing = backing;

	struct touch second = first;

	second.cpu_node = away;
	REQUIRE(home != away && pthread_barrier_init(&starting_line, NULL, 2) == 0);

	pthread_t rival = start_thread(run_race, &second);

	run_race(&first);
	join_thread(rival);
	REQUIRE(locate_range(first.region, bytes, on_node) == bytes);
	REQUIRE(on_node[home] + on_node[away] == bytes);
	expect_on_node(&first, home, on_node[home]);
	expect_on_node(&second, away, on_node[away]);
}

static void play_race(void)
{
	race(PRIVATE, "anon");
}

static void play_shmem_race(void)
{
	race(SHARED, "shmem");
}

static void play_zero_page(void)
{
	struct touch touch = from_node(home, map_private(3 * SLICE), SLICE);

	read_pages(touch.region, 3 * SLICE);
	write_and_expect(&touch);
}

static void play_huge_zero_page(void)
{
	char *region = map_transparent(2 * HUGE);

	read_pages(region, 2 * HUGE);
	expect_nothing(region);
}

/* A child's address space outlives it for as long as a tracer is reading its mappings. */
static void await_sole_mapping(const char *start, size_t bytes)
{
	const uint64_t exclusive = 1ULL << 56;
	size_t page = (size_t)getpagesize();
	int pagemap = open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC);

	for (const char *at = start; at < start + bytes;) {
		uint64_t entry;

		REQUIRE(pread(pagemap, &entry, sizeof(entry),
			      (off_t)((uintptr_t)at / page * sizeof(entry))) == sizeof(entry));
		if (entry & exclusive)
			at += page;
		else
			usleep(1000);
	}
	close(pagemap);
}

static void play_write_protect(void)
{
	struct touch touch = from_node(home, map_private(SLICE), SLICE);

	write_and_expect(&touch);

	/* fork write-protects the pages; once the child is gone, a write takes them back. */
	pid_t child = fork_child();

	if (!child)
		_exit(0);
	reap_child(child);
	await_sole_mapping(touch.region, SLICE);
	write_pages(touch.region, SLICE);
	REQUIRE(mprotect(touch.region, SLICE, PROT_READ) == 0);
	REQUIRE(mprotect(touch.region, SLICE, PROT_READ | PROT_WRITE) == 0);
	write_pages(touch.region, SLICE);
}

static void play_migration(void)
{
	struct touch touch = from_node(home, map_private(SLICE), SLICE);
	size_t on_node[MAX_NODES];

	write_and_expect(&touch);
	migrate_range(touch.region, SLICE, away);
	REQUIRE(locate_range(touch.region, SLICE, on_node) == SLICE && !on_node[home]);
	write_pages(touch.region, SLICE);
	expect_resident("end", touch.region, SLICE);
}

static void play_collapse(void)
{
	struct touch touch = from_node(home, map_private(HUGE), HUGE);

	write_and_expect(&touch);
	REQUIRE(madvise(touch.region, HUGE, MADV_HUGEPAGE) == 0);
	while (madvise(touch.region, HUGE, MADV_COLLAPSE))
		REQUIRE(errno == EAGAIN);
}

/* Needs a swap device. */
static void play_swap_in(void)
{
	struct touch touch = from_node(home, map_private(SLICE), SLICE);
	size_t on_node[MAX_NODES];

	write_and_expect(&touch);
	REQUIRE(madvise(touch.region, SLICE, MADV_PAGEOUT) == 0);
	REQUIRE(locate_range(touch.region, SLICE, on_node) < SLICE);
	write_pages(touch.region, SLICE);
}

static void play_discard(void)
{
	struct touch touch = from_node(home, map_private(SLICE), SLICE);

	write_and_expect(&touch);
	REQUIRE(madvise(touch.region, SLICE, MADV_DONTNEED) == 0);
	write_and_expect(&touch);
}

static void play_sleeping_thread(void)
{
	struct touch touch = by_sleeping_thread();

	expect(&touch);
}

static void play_exiting_thread(void)
{
	struct touch touch = by_exiting_thread();

	expect(&touch);
}

static void play_unmapped_by_other(void)
{
	struct touch touches[] = { by_sleeping_thread(), by_exiting_thread() };

	for (size_t i = 0; i < LENGTH(touches); i++) {
		expect(&touches[i]);
		REQUIRE(munmap(touches[i].region, SLICE) == 0);
	}
}

/* The moved head grows over the page indexes that its former tail still has. */
static void play_overlapping_indexes(void)
{
	char *old = map_private(2 * SLICE);
	struct touch before = from_node(home, old, 2 * SLICE);

	write_and_expect(&before);

	char *moved = mremap(old, SLICE, 4 * SLICE, MREMAP_MAYMOVE | MREMAP_FIXED, fresh_address());

	REQUIRE(moved != MAP_FAILED);

	struct touch after = from_node(away, moved, 3 * SLICE);

	after.offset = SLICE;
	write_and_expect(&after);
}

static void play_mapped_twice(void)
{
	int fd = new_memfd(2 * SLICE);
	char *views[2];

	for (size_t i = 0; i < LENGTH(views); i++)
		views[i] = map_small(fresh_address(), 2 * SLICE, MAP_SHARED, fd);
	for (size_t i = 0; i < LENGTH(views); i++) {
		struct touch touch = from_node(i ? away : home, views[i], SLICE);

		touch.offset = i * SLICE;
		touch.backing = "shmem";
		write_and_expect(&touch);
	}
}

/* A region with holes and with pages on every node, there before the attach. */
static void prepare_resident(void)
{
	char *region = map_private(8 * SLICE);

	current_case = "resident";
	interleave_range(region, 8 * SLICE);
	write_pages(region, 3 * SLICE);
	read_pages(region + 4 * SLICE, SLICE);
	write_pages(region + 7 * SLICE, SLICE);
	expect_resident("attach", region, 8 * SLICE);
	expect_resident("end", region, 8 * SLICE);
	expect_nothing(region);
}

struct scenario {
	const char *name;
	void (*play)(void);
};

/* clang-format off */
#define CASE(name) { #name, play_##name }
static const struct scenario scenarios[] = {
	CASE(local), CASE(remote), CASE(moving_thread), CASE(unpinned), CASE(mbind),
	CASE(interleave), CASE(scattered), CASE(thp), CASE(mthp), CASE(hugetlb),
	CASE(shared_hugetlb), CASE(copy_on_write), CASE(private_file), CASE(populate),
	CASE(kernel_write), CASE(shmem), CASE(shared_once), CASE(mapped_existing), CASE(page_cache),
	CASE(race), CASE(shmem_race), CASE(zero_page), CASE(huge_zero_page), CASE(write_protect),
	CASE(migration), CASE(collapse), CASE(swap_in), CASE(discard), CASE(sleeping_thread),
	CASE(exiting_thread), CASE(unmapped_by_other), CASE(overlapping_indexes), CASE(mapped_twice),
};
/* clang-format on */

static void *play_current_case(void *unused)
{
	for (size_t i = 0; i < LENGTH(scenarios); i++) {
		if (strcmp(scenarios[i].name, current_case) == 0) {
			scenarios[i].play();
			return unused;
		}
	}
	give_up(__FILE__, __LINE__, "the case exists");
}

int main(int argc, char **argv)
{
	cpus = nodes_with_cpus();
	memories = nodes_with_memory();
	home = cpus.node[0];
	away = cpus.node[1 % cpus.count];
	REQUIRE(sem_init(&written, 0, 0) == 0);
	prepare_resident();
	gate("ready");
	for (int i = 1; i < argc; i++) {
		current_case = argv[i];
		join_thread(start_thread(play_current_case, NULL));
	}
	gate("done");
	return 0;
}
