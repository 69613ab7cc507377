/*
 * Finds where in a page's flags the running kernel keeps the page's node. It is in the top bits,
 * and how many there are depends on the kernel's configuration.
 */
#include "source/memory/node_bits.h"

#include <errno.h>
#include <linux/mempolicy.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "bpf/calibrate.skel.h"
#include "probe/programs.h"

#define MAX_NODE_BITS 10

/* Touches a page on the node, and returns its flags, or 0 where it did not land there. */
static uint64_t flags_on_node(volatile __u64 *flags_seen, int node)
{
	unsigned long mask[(1 << MAX_NODE_BITS) / 64] = { 0 };
	size_t size = (size_t)getpagesize();
	void *page = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	uint64_t flags = 0;
	int landed = -1;

	if (page == MAP_FAILED)
		return 0;
	mask[node / 64] = 1UL << node % 64;
	/* Preferred, not bound: a full node must not call the out-of-memory killer. */
	if (syscall(SYS_mbind, page, size, MPOL_PREFERRED, mask, 8 * sizeof(mask) + 1, 0) == 0) {
		*flags_seen = 0;
		*(volatile char *)page = 1;
		flags = *flags_seen;
		syscall(SYS_move_pages, 0, 1, &page, NULL, &landed, 0);
	}
	munmap(page, size);
	return landed == node ? flags : 0;
}

/* Node 0 has no bit set. Any other fits the top bits in one way only. */
static int measure(const struct nodes *nodes)
{
	struct calibrate_bpf *bpf = calibrate_bpf__open_and_load();
	int shift = 0;

	if (bpf && program_run(bpf->progs.locate_self) == 0 &&
	    programs_attach(bpf->skeleton, NULL) == 0) {
		for (size_t i = 0; i < nodes->count && !shift; i++) {
			int node = nodes->items[i].number;
			uint64_t flags = node ? flags_on_node(&bpf->bss->flags_seen, node) : 0;

			for (int bits = 1; flags && bits <= MAX_NODE_BITS; bits++)
				if (flags >> (64 - bits) == (uint64_t)node)
					shift = 64 - bits;
		}
	}
	calibrate_bpf__destroy(bpf);
	return shift;
}

/* A node mask of more than one word has exactly a bit for each node that the flags can hold. */
static int from_mask_size(const struct btf *kernel)
{
	int type = btf__find_by_name_kind(kernel, "nodemask_t", BTF_KIND_TYPEDEF);
	long long bytes = type > 0 ? btf__resolve_size(kernel, (__u32)type) : 0;

	return bytes > 8 ? 64 - __builtin_ctzll((unsigned long long)bytes * 8) : 0;
}

int node_bits_find(const struct nodes *nodes, const struct btf *kernel)
{
	bool only_node_0 = true;

	for (size_t i = 0; i < nodes->count; i++)
		if (nodes->items[i].number && nodes->items[i].memory_bytes)
			only_node_0 = false;
	if (only_node_0)
		return from_mask_size(kernel);

	/* A cpuset may keep stepscope itself on node 0. */
	int shift = measure(nodes);

	shift = shift ? shift : from_mask_size(kernel);
	return shift ? shift : -ENODATA;
}
