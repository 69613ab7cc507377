/* Finds the traced process to which a page belongs, from a task that may be any other. */
#pragma once

#include "bpf/target.bpf.h"

#define OWNER_DEPTH 32 /* a power of two */
#define OWNER_NODES 2048

const volatile __u32 page_shift;

/* The identity by address space. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 1); /* set by the loader */
	__type(key, __u64);
	__type(value, __u64);
} owners SEC(".maps");

static __always_inline __u64 owner_of_space(__u64 mm)
{
	__u64 *found = bpf_map_lookup_elem(&owners, &mm);
	__u64 identity = found ? *found : 0;
	struct traced_process *process = identity ? process_at(identity) : NULL;

	return process && process->mm == mm ? identity : 0;
}

/* A child of vfork() does not take the space from its parent. */
static __always_inline void owner_note(struct task_struct *task, const struct traced_thread *thread)
{
	__u64 mm = (__u64)BPF_CORE_READ(task, mm), identity = thread->identity;

	if (mm && !owner_of_space(mm))
		bpf_map_update_elem(&owners, &mm, &identity, BPF_ANY);
}

/* A search of the reverse map's tree for the mappings that have `index` at `address`. */
struct owner_search {
	__u64 waiting[OWNER_DEPTH];
	__u64 mapping, index, address;
	__u64 own_mm;
	__u64 identity;
	__u32 count;
};

static __always_inline void owner_push(struct owner_search *search, struct rb_node *node)
{
	__u32 count = READ_ONCE(search->count);

	if (node && count < OWNER_DEPTH) {
		search->waiting[count] = (__u64)node;
		search->count = count + 1;
	}
}

static long owner_next(__u32 turn, struct owner_search **context)
{
	struct owner_search *search = *context;
	bool anonymous = search->mapping & MAPPING_ANON;
	struct vm_area_struct *vma;
	__u64 subtree_last;

	if (!search->count)
		return 1;

	struct rb_node *node = (void *)search->waiting[--search->count % OWNER_DEPTH];

	if (anonymous) {
		struct anon_vma_chain *chain = owner_of(node, struct anon_vma_chain, rb);

		vma = BPF_CORE_READ(chain, vma);
		subtree_last = BPF_CORE_READ(chain, rb_subtree_last);
	} else {
		vma = owner_of(node, struct vm_area_struct, shared.rb);
		subtree_last = BPF_CORE_READ(vma, shared.rb_subtree_last);
	}
	if (subtree_last < search->index)
		return 0;

	__u64 first = vma_first_index(vma, anonymous);

	owner_push(search, BPF_CORE_READ(node, rb_left));
	if (first > search->index)
		return 0;
	owner_push(search, BPF_CORE_READ(node, rb_right));
	if (BPF_CORE_READ(vma, vm_start) + ((search->index - first) << page_shift) !=
		    search->address ||
	    search->address >= BPF_CORE_READ(vma, vm_end))
		return 0;

	__u64 mm = (__u64)BPF_CORE_READ(vma, vm_mm), identity = owner_of_space(mm);
	/* Descendants are in the tree too, whether or not they still share the page. */
	bool decides =
		anonymous ? (__u64)BPF_CORE_READ(vma, anon_vma) + MAPPING_ANON == search->mapping
			  : identity && mm == search->own_mm;

	if (decides || !search->identity)
		search->identity = identity;
	return decides;
}

/* The caller holds the tree's lock, as the kernel does while it unmaps a page. */
static __always_inline __u64 owner_find(struct owner_search *search)
{
	void *mapping = (void *)(search->mapping & ~MAPPING_FLAGS);
	struct rb_node *root =
		search->mapping & MAPPING_ANON
			? BPF_CORE_READ((struct anon_vma *)mapping, rb_root.rb_root.rb_node)
			: BPF_CORE_READ((struct address_space *)mapping, i_mmap.rb_root.rb_node);

	search->identity = 0;
	search->count = 0;
	owner_push(search, root);
	bpf_loop(OWNER_NODES, owner_next, &search, 0);
	return search->identity;
}
