/*
 * Uses memory on known nodes, from known nodes and lines, and prints a line on each such use.
 *
 * usage: accesses faults|samples
 *   faults   reads each page once, after NUMA balancing has hidden it
 *   samples  writes each page for the first time, in threads and in a child
 */
#include <fcntl.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "nodes.h"
#include "workload.h"

struct use {
	const char *name;
	int cpu_node, page_node;
	size_t bytes;
	char *start;
	int line;
	bool huge;
};

static struct use uses[] = {
	{ "local", 0, 0, .bytes = 1 * MIB },
	{ "remote", 0, 1, .bytes = 2 * MIB },
	{ "other_way", 1, 0, .bytes = 3 * MIB },
	{ "huge", 1, 0, .bytes = 8 * MIB, .huge = true },
};

static char *guarded;
static sigjmp_buf after_guard;

static size_t stride(const struct use *use)
{
	return use->huge ? 2 * MIB : page_size();
}

PROBED static void read_up(struct use *use, size_t step)
{
	for (volatile char *page = use->start; page < use->start + use->bytes; page += step)
		(void)*page, use->line = __LINE__;
}

PROBED static void read_down(struct use *use, size_t step)
{
	for (volatile char *end = use->start + use->bytes; end > use->start; end -= step)
		(void)*(end - step), use->line = __LINE__;
}

PROBED static void write_up(struct use *use, size_t step)
{
	for (volatile char *page = use->start; page < use->start + use->bytes; page += step)
		*page = 1, use->line = __LINE__;
}

static void check_place(const struct use *use)
{
	size_t on_node[MAX_NODES] = { 0 };

	locate_range(use->start, use->bytes, on_node);
	REQUIRE(on_node[use->page_node] == use->bytes);
}

static void report(const struct use *use)
{
	dprintf(STDOUT_FILENO,
		"{\"name\":\"%s\",\"pid\":%d,\"tid\":%d,\"start\":\"%p\",\"cpu_node\":%d,"
		"\"page_node\":%d,\"samples\":%zu,\"line\":%d}\n",
		use->name, getpid(), gettid(), use->start, use->cpu_node, use->page_node,
		use->bytes / stride(use), use->line);
}

static void map(struct use *use)
{
	use->start = map_small(fresh_address(), use->bytes, MAP_PRIVATE | MAP_ANONYMOUS, -1);
	if (use->huge)
		REQUIRE(madvise(use->start, use->bytes, MADV_HUGEPAGE) == 0);
}

static long figure(const char *path, const char *name)
{
	static char text[32 * KIB];
	int fd = open(path, O_RDONLY);
	ssize_t size = 0, got;

	while ((got = read(fd, text + size, sizeof(text) - 1 - (size_t)size)) > 0)
		size += got;
	text[size] = '\0';
	close(fd);

	const char *line = strstr(text, name);

	REQUIRE(line);
	return strtol(line + strcspn(line, "0123456789"), NULL, 10);
}

static long hint_faults(void)
{
	return figure("/proc/vmstat", "numa_hint_faults ");
}

/* Balancing skips the local pages of a process that has one thread. */
static void *keep_company(void *unused)
{
	pause();
	return unused;
}

/* Scans are paid for with CPU time, and the first ones may pass over a new mapping. */
static void await_scans(void)
{
	long enough = figure("/proc/self/sched", "numa_scan_seq") + 4;

	while (figure("/proc/self/sched", "numa_scan_seq") < enough)
		;
}

static void *read_hidden(void *argument)
{
	struct use *use = argument;

	run_on_node(use->cpu_node);
	(use->cpu_node ? read_down : read_up)(use, stride(use));
	report(use);
	return NULL;
}

static void leave_guard(int signal)
{
	siglongjmp(after_guard, signal);
}

static void play_faults(void)
{
	start_thread(keep_company, NULL);
	guarded = map_small(fresh_address(), page_size(), MAP_PRIVATE | MAP_ANONYMOUS, -1);
	*guarded = 1;
	REQUIRE(mprotect(guarded, page_size(), PROT_NONE) == 0);
	signal(SIGSEGV, leave_guard);
	for (struct use *use = uses; use < uses + LENGTH(uses); use++) {
		map(use);
		run_on_node(use->page_node);
		write_pages(use->start, use->bytes);
		check_place(use);
	}
	gate("ready");
	await_scans();
	gate("hidden");

	long before = hint_faults();

	for (struct use *use = uses; use < uses + LENGTH(uses); use++)
		join_thread(start_thread(read_hidden, use));
	if (!sigsetjmp(after_guard, 1))
		REQUIRE(*(volatile char *)guarded == 0);
	dprintf(STDOUT_FILENO, "{\"guarded\":\"%p\",\"hint_faults\":%ld}\n", guarded,
		hint_faults() - before);
}

static void *write_fresh(void *argument)
{
	struct use *use = argument;

	run_on_node(use->cpu_node);
	map(use);
	bind_range(use->start, use->bytes, use->page_node);
	write_up(use, stride(use));
	check_place(use);
	report(use);
	return NULL;
}

static void play_samples(void)
{
	gate("ready");
	for (struct use *use = uses + 1; use < uses + LENGTH(uses); use++)
		join_thread(start_thread(write_fresh, use));

	pid_t child = fork_child();

	if (!child) {
		write_fresh(uses);
		_exit(0);
	}
	reap_child(child);
}

int main(int argc, char **argv)
{
	REQUIRE(argc == 2 && nodes_with_cpus().count == 2);
	if (!strcmp(argv[1], "faults"))
		play_faults();
	else
		play_samples();
	gate("done");
	return 0;
}
