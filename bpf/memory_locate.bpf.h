/*
 * Finds the address at which a process maps a page, from the page's mapping and index.
 *
 * It searches the interval tree that the kernel's own reverse map uses, without its lock. A search
 * that meets a rebalancing may miss; then the page keeps its bytes and loses only its region.
 */
#pragma once

#include "bpf/memory_state.bpf.h"

#define SEARCH_DEPTH 16 /* a power of two */
#define SEARCH_NODES 4096

struct search {
	__u64 waiting[SEARCH_DEPTH];
	__u64 index, mm;
	struct vm_area_struct *found;
	__u32 count;
	bool anonymous;
};

/* Kept in a map, whose values the verifier does not track, to bound its work. */
struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct search);
} searches SEC(".maps");

static __always_inline void search_push(struct search *search, struct rb_node *node)
{
	__u32 count = READ_ONCE(search->count);

	if (node && count < SEARCH_DEPTH) {
		search->waiting[count] = (__u64)node;
		search->count = count + 1;
	}
}

static long search_next(__u32 turn, struct search **context)
{
	struct search *search = *context;
	struct vm_area_struct *vma;
	__u64 subtree_last;

	if (!search->count)
		return 1;

	struct rb_node *node = (void *)search->waiting[--search->count % SEARCH_DEPTH];

	if (search->anonymous) {
		struct anon_vma_chain *chain = owner_of(node, struct anon_vma_chain, rb);

		vma = BPF_CORE_READ(chain, vma);
		subtree_last = BPF_CORE_READ(chain, rb_subtree_last);
	} else {
		vma = owner_of(node, struct vm_area_struct, shared.rb);
		subtree_last = BPF_CORE_READ(vma, shared.rb_subtree_last);
	}
	if (subtree_last < search->index)
		return 0;

	__u64 first = vma_first_index(vma, search->anonymous);

	if (first <= search->index) {
		__u64 length = BPF_CORE_READ(vma, vm_end) - BPF_CORE_READ(vma, vm_start);

		if (search->index - first < length >> page_shift &&
		    (__u64)BPF_CORE_READ(vma, vm_mm) == search->mm) {
			search->found = vma;
			return 1;
		}
		search_push(search, BPF_CORE_READ(node, rb_right));
	}
	search_push(search, BPF_CORE_READ(node, rb_left));
	return 0;
}

/* Returns the address, or 0. `cache` describes the mapping afterwards. */
static __noinline __u64 locate(const struct traced_process *process, __u64 mapping, __u64 index,
			       struct located *cache)
{
	if (cache->mapping == mapping && cache->layout == process->layout &&
	    index - cache->first_index < cache->pages)
		return cache->start + ((index - cache->first_index) << page_shift);

	bool anonymous = mapping & MAPPING_ANON;
	struct anon_vma *anon = (void *)(mapping & ~MAPPING_FLAGS);
	struct rb_node *root =
		anonymous ? BPF_CORE_READ(anon, rb_root.rb_root.rb_node)
			  : BPF_CORE_READ((struct address_space *)mapping, i_mmap.rb_root.rb_node);

	if (!root)
		return 0;

	struct search *search = bpf_task_storage_get(&searches, bpf_get_current_task_btf(), NULL,
						     BPF_LOCAL_STORAGE_GET_F_CREATE);

	if (!search)
		return 0;
	search->waiting[0] = (__u64)root;
	search->count = 1;
	search->index = index;
	search->mm = process->mm;
	search->anonymous = anonymous;
	search->found = NULL;
	bpf_loop(SEARCH_NODES, search_next, &search, 0);

	struct vm_area_struct *vma = search->found;

	if (!vma)
		return 0;
	cache->mapping = mapping;
	cache->layout = process->layout;
	cache->first_index = vma_first_index(vma, anonymous);
	cache->start = BPF_CORE_READ(vma, vm_start);
	cache->pages = (BPF_CORE_READ(vma, vm_end) - cache->start) >> page_shift;
	cache->has_file = !!BPF_CORE_READ(vma, vm_file);
	cache->writable = BPF_CORE_READ(vma, vm_flags) & VM_WRITE;
	return cache->start + ((index - cache->first_index) << page_shift);
}

/*
 * Records a page that the current thread has added to a file or to shared memory. A file's page is
 * the job's memory only where the process maps it; shared memory is, however it was allocated.
 */
static __always_inline void shared_page_added(struct task_struct *task,
					      struct traced_thread *thread, void *folio,
					      enum backing backing)
{
	struct memory_state *state = memory_of(thread);
	struct traced_process *process = process_at(thread->identity);
	__u64 mapping = (__u64)BPF_CORE_READ((struct folio *)folio, mapping);
	__u64 index = BPF_CORE_READ((struct folio *)folio, index);
	unsigned long flags = read_word(folio);
	__u32 order = folio_order(folio, flags) & 0x1f;
	struct journal_entry touch = { .unit = UNIT_FIRST_TOUCH, .count = 1U << order };

	if (backing == BACKING_HUGETLB && hugetlb_indexes_huge_pages)
		index <<= order;
	if (process && has_own_addresses(task, process))
		touch.first = locate(process, mapping, index, &state->located);
	if ((!touch.first && backing == BACKING_FILE) ||
	    !process_for(thread, UNIT_FIRST_TOUCH, touch.count))
		return;
	touch_begin(&touch, task, thread, process, flags);
	touch.flags |= TOUCH_SHAPE(backing, order);
	touch_record(thread, &touch);

	if (touch.first != state->fresh_end)
		state->fresh_start = touch.first;
	state->fresh_end = touch.first + ((__u64)touch.count << page_shift);
}
