/* NUMA nodes as a workload sees them, through the system calls themselves. */
#include "nodes.h"

#include <linux/mempolicy.h>
#include <sched.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "workload.h"

/* The policy calls read one bit fewer than they are told. */
#define MASK_BITS (MAX_NODES + 1)

static cpu_set_t allowed_cpus;
static int cpu_of_node[MAX_NODES];

static struct node_list list_of(unsigned long mask)
{
	struct node_list list = { 0 };

	for (int node = 0; node < MAX_NODES; node++)
		if (mask >> node & 1)
			list.node[list.count++] = node;
	return list;
}

static unsigned long memory_mask(void)
{
	unsigned long mask[16] = { 0 };

	REQUIRE(syscall(SYS_get_mempolicy, NULL, mask, sizeof(mask) * 8, 0, MPOL_F_MEMS_ALLOWED) ==
		0);
	return mask[0];
}

static void run_on_cpu(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	REQUIRE(sched_setaffinity(0, sizeof(set), &set) == 0);
}

struct node_list nodes_with_cpus(void)
{
	unsigned long mask = 0;

	REQUIRE(sched_getaffinity(0, sizeof(allowed_cpus), &allowed_cpus) == 0);
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
		unsigned int node;

		if (!CPU_ISSET(cpu, &allowed_cpus))
			continue;
		run_on_cpu(cpu);
		REQUIRE(getcpu(NULL, &node) == 0 && node < MAX_NODES);
		cpu_of_node[node] = cpu;
		mask |= 1UL << node;
	}
	run_anywhere();
	return list_of(mask);
}

struct node_list nodes_with_memory(void)
{
	return list_of(memory_mask());
}

void run_on_node(int node)
{
	run_on_cpu(cpu_of_node[node]);
}

void run_anywhere(void)
{
	REQUIRE(sched_setaffinity(0, sizeof(allowed_cpus), &allowed_cpus) == 0);
}

void bind_thread_memory(int node)
{
	unsigned long mask = 1UL << node;

	REQUIRE(syscall(SYS_set_mempolicy, MPOL_BIND, &mask, MASK_BITS) == 0);
}

void bind_range(char *start, size_t bytes, int node)
{
	unsigned long mask = 1UL << node;

	REQUIRE(syscall(SYS_mbind, start, bytes, MPOL_BIND, &mask, MASK_BITS, 0) == 0);
}

void interleave_range(char *start, size_t bytes)
{
	unsigned long mask = memory_mask();

	REQUIRE(syscall(SYS_mbind, start, bytes, MPOL_INTERLEAVE, &mask, MASK_BITS, 0) == 0);
}

void migrate_range(char *start, size_t bytes, int node)
{
	unsigned long mask = 1UL << node;

	REQUIRE(syscall(SYS_mbind, start, bytes, MPOL_BIND, &mask, MASK_BITS, MPOL_MF_MOVE) == 0);
}

size_t locate_range(char *start, size_t bytes, size_t on_node[MAX_NODES])
{
	size_t page = page_size(), found = 0;

	memset(on_node, 0, MAX_NODES * sizeof(*on_node));
	for (size_t offset = 0; offset < bytes;) {
		void *pages[256];
		int status[LENGTH(pages)];
		size_t count = 0;

		for (; count < LENGTH(pages) && offset < bytes; offset += page)
			pages[count++] = start + offset;
		REQUIRE(syscall(SYS_move_pages, 0, count, pages, NULL, status, 0) == 0);
		for (size_t i = 0; i < count; i++) {
			if (status[i] < 0)
				continue;
			on_node[status[i]] += page;
			found += page;
		}
	}
	return found;
}
