/*
 * Changes affinities and memory policies, and moves pages; prints what the kernel says of each.
 *
 * usage: policies SCENE...
 */
#include <fcntl.h>
#include <linux/mempolicy.h>
#include <linux/mman.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "nodes.h"
#include "workload.h"

#define STORM 1000
#define HUGE_PAGE huge_page_size()

static struct node_list cpu_nodes, memory_nodes;

static void set_policy(int mode, unsigned long nodes)
{
	REQUIRE(syscall(SYS_set_mempolicy, mode, &nodes, MAX_NODES + 1) == 0);
}

static void print_status(const char *label, const char *name)
{
	FILE *status = fopen("/proc/thread-self/status", "re");
	char line[4096];

	REQUIRE(status);
	while (fgets(line, sizeof(line), status))
		if (!strncmp(line, label, strlen(label)))
			printf(", \"%s\": \"%s\"", name, strtok(line + strlen(label), "\t\n"));
	fclose(status);
}

static void print_thread(const char *policy, const char *flags, int node)
{
	char nodes[16] = "";

	if (node >= 0)
		snprintf(nodes, sizeof(nodes), "%d", node);
	printf("{\"tid\": %d, \"policy\": \"%s\", \"policy_flags\": \"%s\", \"policy_nodes\": "
	       "\"%s\"",
	       gettid(), policy, flags, nodes);
	print_status("Name:", "name");
	print_status("Cpus_allowed_list:", "cpus");
	print_status("Mems_allowed_list:", "allowed_nodes");
	puts("}");
}

static void *change_settings(void *unused)
{
	int node = memory_nodes.node[memory_nodes.count - 1];

	prctl(PR_SET_NAME, "changing");
	set_policy(MPOL_PREFERRED, 1UL << node);
	print_thread("preferred", "", node);
	run_on_node(cpu_nodes.node[cpu_nodes.count - 1]);
	print_thread("preferred", "", node);
	set_policy(MPOL_BIND | MPOL_F_STATIC_NODES | MPOL_F_NUMA_BALANCING, 1UL << node);
	print_thread("bind", "static,balancing", node);
	set_policy(MPOL_INTERLEAVE, 1UL << node);
	print_thread("interleave", "", node);
	set_policy(MPOL_LOCAL, 0);
	print_thread("local", "", -1);
	return unused;
}

static void *only_exist(void *unused)
{
	prctl(PR_SET_NAME, "brief");
	print_thread("default", "", -1);
	return unused;
}

static void threads(void)
{
	join_thread(start_thread(change_settings, NULL));
	join_thread(start_thread(only_exist, NULL));
}

static void *change_often(void *unused)
{
	prctl(PR_SET_NAME, "storm");
	for (int i = 0; i < STORM; i++)
		set_policy(i % 2 ? MPOL_INTERLEAVE : MPOL_BIND, 1UL << memory_nodes.node[0]);
	return unused;
}

static void storm(void)
{
	join_thread(start_thread(change_often, NULL));
}

static void *do_nothing(void *unused)
{
	return unused;
}

static void crowd(void)
{
	for (int i = 0; i < STORM; i++)
		join_thread(start_thread(do_nothing, NULL));
}

static void bind_and_print(size_t bytes, int calls)
{
	char *start = map_small(fresh_address(), bytes, MAP_PRIVATE | MAP_ANONYMOUS, -1);
	int node = memory_nodes.node[memory_nodes.count - 1];

	bind_range(start, bytes, node);
	printf("{\"start\": \"%p\", \"end\": \"%p\", \"policy\": \"bind\", \"policy_nodes\": "
	       "\"%d\", "
	       "\"calls\": %d}\n",
	       (void *)start, (void *)(start + bytes), node, calls);
}

static void ranges(void)
{
	bind_and_print(3 * MIB, 1);
	REQUIRE(syscall(SYS_mbind, fresh_address(), MIB, MPOL_LOCAL, NULL, 0, 0) < 0);
}

static void move_range(pid_t pid, char *start, size_t bytes, int node)
{
	for (char *page = start; page < start + bytes; page += page_size()) {
		int status;

		REQUIRE(syscall(SYS_move_pages, pid, 1, &page, &node, &status, MPOL_MF_MOVE_ALL) >=
			0);
	}
}

/* Written on node 0, by a thread that stays there. */
static char *fill(size_t bytes, int flags, int advice)
{
	char *start = mmap(fresh_address(), bytes, PROT_READ | PROT_WRITE,
			   flags | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
	size_t on_node[MAX_NODES];

	REQUIRE(start != MAP_FAILED);
	madvise(start, bytes, advice);
	write_pages(start, bytes);
	REQUIRE(locate_range(start, bytes, on_node) == bytes && on_node[0] == bytes);
	return start;
}

static void print_moved(const char *cause, int from, int to, size_t bytes)
{
	printf("{\"pid\": %d, \"cause\": \"%s\", \"from_node\": %d, \"to_node\": %d, \"bytes\": "
	       "%zu}\n",
	       getpid(), cause, from, to, bytes);
}

static void arrived(const char *cause, char *start, size_t bytes, int from, int to)
{
	size_t on_node[MAX_NODES];

	locate_range(start, bytes, on_node);
	REQUIRE(on_node[to]);
	print_moved(cause, from, to, on_node[to]);
}

static void move_each_way(size_t bytes, int flags, int advice)
{
	int far = memory_nodes.node[memory_nodes.count - 1];
	char *start = fill(bytes, flags, advice);
	pid_t owner = getpid(), child;

	move_range(0, start, bytes, far);
	arrived("syscall_or_cpuset", start, bytes, 0, far);
	migrate_range(start, bytes, 0);
	arrived("mbind", start, bytes, far, 0);
	/* Another process, which has nothing at these addresses, moves them. */
	REQUIRE(madvise(start, bytes, MADV_DONTFORK) == 0);
	child = fork_child();
	if (!child) {
		move_range(owner, start, bytes, 1);
		_exit(0);
	}
	reap_child(child);
	arrived("syscall_or_cpuset", start, bytes, 0, 1);
	munmap(start, bytes);
}

static void moves(void)
{
	run_on_node(0);
	move_each_way(MIB, MAP_PRIVATE, MADV_NOHUGEPAGE);
	move_each_way(MIB / 2, MAP_SHARED, MADV_NOHUGEPAGE);
	move_each_way(2 * HUGE_PAGE, MAP_PRIVATE, MADV_HUGEPAGE);
	move_each_way(HUGE_PAGE, MAP_PRIVATE | MAP_HUGETLB, MADV_NORMAL);
	move_each_way(2 * HUGE_PAGE, MAP_SHARED | MAP_HUGETLB, MADV_NORMAL);

	/* A huge page that is mapped by small entries, and a page that two processes map. */
	char *start = fill(HUGE_PAGE, MAP_PRIVATE, MADV_HUGEPAGE);
	pid_t owner = getpid(), child;

	REQUIRE(mprotect(start, HUGE_PAGE / 2, PROT_READ) == 0);
	child = fork_child();
	if (!child) {
		move_range(owner, start, HUGE_PAGE, 1);
		_exit(0);
	}
	reap_child(child);
	arrived("syscall_or_cpuset", start, HUGE_PAGE, 0, 1);
}

/* With few calls, as moving a huge page by its base pages is slow where those are large. */
static void few_moves(void)
{
	run_on_node(0);
	move_each_way(16 * page_size(), MAP_PRIVATE, MADV_NOHUGEPAGE);
	move_each_way(8 * page_size(), MAP_SHARED, MADV_NOHUGEPAGE);

	char *huge[] = { fill(HUGE_PAGE, MAP_PRIVATE, MADV_HUGEPAGE),
			 fill(HUGE_PAGE, MAP_PRIVATE | MAP_HUGETLB, MADV_NORMAL) };

	for (size_t i = 0; i < LENGTH(huge); i++) {
		migrate_range(huge[i], HUGE_PAGE, 1);
		arrived("mbind", huge[i], HUGE_PAGE, 0, 1);
	}
}

static void collapse(void)
{
	char *start;

	run_on_node(0);
	start = fill(HUGE_PAGE, MAP_PRIVATE, MADV_NOHUGEPAGE);
	move_range(0, start, HUGE_PAGE / 4, 1);
	arrived("syscall_or_cpuset", start, HUGE_PAGE, 0, 1);
	REQUIRE(madvise(start, HUGE_PAGE, MADV_HUGEPAGE) == 0);
	REQUIRE(madvise(start, HUGE_PAGE, MADV_COLLAPSE) == 0);
	arrived("collapse", start, HUGE_PAGE / 4, 1, 0);
}

/* Uses its pages from the other node until they have followed. */
static void balancing(void)
{
	size_t on_node[MAX_NODES];
	char *start;

	run_on_node(0);
	start = fill(4 * MIB, MAP_PRIVATE, MADV_NOHUGEPAGE);
	run_on_node(1);
	do {
		for (int i = 0; i < 100; i++)
			write_pages(start, 4 * MIB);
		locate_range(start, 4 * MIB, on_node);
	} while (on_node[1] < 2 * MIB);
	print_moved("balancing", 0, 1, on_node[1]);
}

static void far_memory(void)
{
	run_on_node(0);
	bind_thread_memory(memory_nodes.node[memory_nodes.count - 1]);
	write_pages(map_private(24 * MIB), 24 * MIB);
}

/* Huge pages, since an emulated guest takes small ones slowly. */
static char *map_huge_pages(size_t bytes)
{
	char *start = mmap(fresh_address(), bytes, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);

	REQUIRE(start != MAP_FAILED && !madvise(start, bytes, MADV_HUGEPAGE));
	return start;
}

static void buffer(void)
{
	write_pages(map_huge_pages(32 * MIB), 32 * MIB);
}

/* As on a busy host, the thread is moved among the nodes that it may use while it fills a buffer.
 */
static void wander(void)
{
	char *start = map_huge_pages(64 * MIB);

	for (int part = 0; part < 32; part++) {
		run_on_node(cpu_nodes.node[part % cpu_nodes.count]);
		run_anywhere();
		write_pages(start + 2 * MIB * part, 2 * MIB);
	}
}

static void play(const char *name)
{
	static const struct {
		const char *name;
		void (*play)(void);
	} scenes[] = {
		{ "threads", threads },	  { "storm", storm },	      { "crowd", crowd },
		{ "ranges", ranges },	  { "moves", moves },	      { "few_moves", few_moves },
		{ "collapse", collapse }, { "balancing", balancing }, { "far_memory", far_memory },
		{ "buffer", buffer },	  { "wander", wander },
	};

	/* A path is a device to open, and to leave open. */
	if (*name == '/') {
		REQUIRE(open(name, O_RDWR | O_CLOEXEC) >= 0);
		return;
	}
	for (size_t i = 0; i < LENGTH(scenes); i++) {
		if (!strcmp(name, scenes[i].name)) {
			scenes[i].play();
			return;
		}
	}
	REQUIRE(!"a known scene");
}

int main(int count, char **arguments)
{
	setvbuf(stdout, NULL, _IOLBF, 0);
	cpu_nodes = nodes_with_cpus();
	memory_nodes = nodes_with_memory();
	bind_and_print(MIB, 0);
	gate("ready");
	for (int i = 1; i < count; i++)
		play(arguments[i]);
	gate("done");
	return 0;
}
