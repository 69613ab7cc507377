/*
 * Finds the address at which a process maps a page, from the page's mapping and index.
 *
 * An index may be mapped twice: by a second mmap of a file, or after mremap has moved and grown a
 * mapping over its old neighbour's indexes. The address of the fault, if there is one, decides.
 *
 * It searches the interval tree that the kernel's own reverse map uses, without its lock. A search
 * that meets a rebalancing may miss; then the page keeps its bytes and loses only its region.
 */
#pragma once

#include "bpf/memory_sites.bpf.h"

#define SEARCH_DEPTH 32 /* a power of two */
#define SEARCH_NODES 4096
#define MAX_PARTS 12

struct search {
	__u64 waiting[SEARCH_DEPTH];
	__u64 mm, within;
	__u64 first, last;	      /* indexes */
	struct vm_area_struct *found; /* the match with the lowest indexes */
	__u64 found_first;
	__u32 count, matches;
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
	if (subtree_last < search->first)
		return 0;

	__u64 first = vma_first_index(vma, search->anonymous);

	search_push(search, BPF_CORE_READ(node, rb_left));
	if (first > search->last)
		return 0;
	search_push(search, BPF_CORE_READ(node, rb_right));
	if ((__u64)BPF_CORE_READ(vma, vm_mm) != search->mm)
		return 0;

	__u64 start = BPF_CORE_READ(vma, vm_start), end = BPF_CORE_READ(vma, vm_end);

	if (first + ((end - start) >> page_shift) <= search->first ||
	    (search->within && search->within - start >= end - start))
		return 0;
	search->matches++;
	if (first < search->found_first) {
		search->found = vma;
		search->found_first = first;
	}
	return !!search->within;
}

static __always_inline void search_run(struct search *search, struct rb_node *root, __u64 first,
				       __u64 pages)
{
	search->waiting[0] = (__u64)root;
	search->count = 1;
	search->first = first;
	search->last = first + pages - 1;
	search->found = NULL;
	search->found_first = -1;
	search->matches = 0;
	bpf_loop(SEARCH_NODES, search_next, &search, 0);
}

/* Some pages of a file, or of an anon_vma. */
struct wanted {
	__u64 mapping, index, pages;
	__u64 within; /* an address in the mapping that is meant, or 0 */
};

static __always_inline __u64 address_of(const struct located *located, __u64 index)
{
	return located->start + ((index - located->first_index) << page_shift);
}

/* Whether the process maps any of the pages. If so, `cache` describes the first such mapping. */
__verified_once int locate(const struct traced_process *process, const struct wanted *wanted,
			   struct located *cache)
{
	if (!process || !wanted || !cache)
		return false;
	if (cache->mapping == wanted->mapping && cache->layout == process->layout &&
	    wanted->index - cache->first_index < cache->pages &&
	    (wanted->within ? (wanted->within - cache->start) >> page_shift < cache->pages
			    : cache->alone))
		return true;

	bool anonymous = wanted->mapping & MAPPING_ANON;
	struct anon_vma *anon = (void *)(wanted->mapping & ~MAPPING_FLAGS);
	struct rb_node *root =
		anonymous ? BPF_CORE_READ(anon, rb_root.rb_root.rb_node)
			  : BPF_CORE_READ((struct address_space *)anon, i_mmap.rb_root.rb_node);

	if (!root)
		return false;

	struct search *search = bpf_task_storage_get(&searches, bpf_get_current_task_btf(), NULL,
						     BPF_LOCAL_STORAGE_GET_F_CREATE);

	if (!search)
		return false;
	search->mm = process->mm;
	search->anonymous = anonymous;
	search->within = wanted->within;
	search_run(search, root, wanted->index, wanted->pages);

	struct vm_area_struct *vma = search->found;

	if (!vma)
		return false;
	cache->mapping = wanted->mapping;
	cache->layout = process->layout;
	cache->first_index = search->found_first;
	cache->start = BPF_CORE_READ(vma, vm_start);
	cache->pages = (BPF_CORE_READ(vma, vm_end) - cache->start) >> page_shift;
	cache->has_file = BPF_CORE_READ(vma, vm_file);
	cache->writable = BPF_CORE_READ(vma, vm_flags) & VM_WRITE;
	cache->ambiguous = search->matches > 1;
	cache->alone = false;
	if (!wanted->within && !cache->ambiguous) {
		search_run(search, root, cache->first_index, cache->pages);
		cache->alone = search->matches == 1;
	}
	return true;
}

struct shared_folio {
	struct traced_thread *thread;
	struct traced_process *process;
	struct wanted rest;
	struct journal_entry touch;
};

static __always_inline void record_part(struct shared_folio *folio, __u64 address, __u64 pages)
{
	struct memory_state *state = memory_of(folio->thread);

	folio->touch.first = address;
	folio->touch.count = pages;
	folio->rest.index += pages;
	folio->rest.pages -= pages;
	/* A file's page is the job's memory only where it is mapped; shared memory always is. */
	if (!address && TOUCH_BACKING(folio->touch.flags) == BACKING_FILE)
		return;
	if (process_for(folio->thread, UNIT_FIRST_TOUCH, pages))
		touch_record(folio->thread, &folio->touch);
	if (address != state->fresh_end)
		state->fresh_start = address;
	state->fresh_end = address + (pages << page_shift);
}

/* A large folio may reach over the ends of a mapping, and into the next. */
static long record_next_part(__u32 turn, struct shared_folio *folio)
{
	struct located *mapped = &memory_of(folio->thread)->located;
	__u64 pages = folio->rest.pages, index = folio->rest.index, address = 0;

	if (folio->process && turn < MAX_PARTS - 1 &&
	    locate(folio->process, &folio->rest, mapped)) {
		__u64 end = mapped->first_index > index ? mapped->first_index
							: mapped->first_index + mapped->pages;

		pages = end - index < pages ? end - index : pages;
		address = mapped->first_index > index ? 0 : address_of(mapped, index);
	} else if (folio->rest.within) {
		folio->rest.within = 0;
		return 0;
	}
	record_part(folio, address, pages);
	return !folio->rest.pages;
}

/* Records a folio that the current thread has added to a file or to shared memory. */
static __noinline int record_shared_page(struct traced_thread *thread, void *page,
					 enum backing backing, __u32 ticket)
{
	struct task_struct *task = bpf_get_current_task_btf();
	unsigned long flags = read_word(page);
	__u32 order = folio_order(page, flags) & 0x1f;
	struct shared_folio folio = {
		.thread = thread,
		.process = process_at(thread->identity),
		.rest = {
			.mapping = (__u64)BPF_CORE_READ((struct folio *)page, mapping),
			.index = BPF_CORE_READ((struct folio *)page, index),
			.pages = 1ULL << order,
			.within = backing == BACKING_FILE ? 0 : fault_address(task, memory_of(thread)),
		},
		.touch = { .unit = UNIT_FIRST_TOUCH },
	};

	if (backing == BACKING_HUGETLB && hugetlb_indexes_huge_pages)
		folio.rest.index <<= order;
	touch_begin(&folio.touch, task, thread, folio.process, flags);
	folio.touch.flags |= TOUCH_SHAPE(backing, order);
	if (folio.process && !has_own_addresses(task, folio.process))
		folio.process = NULL;
	folio.touch.second = TOUCH_DATE(TOUCH_CLOCK(folio.touch.second), ticket);
	return bpf_loop(MAX_PARTS + 1, record_next_part, &folio, 0);
}

/* The site comes first, so that its deep calls do not stand on the large frame of the rest. */
static __always_inline void shared_page_added(struct traced_thread *thread, void *page,
					      enum backing backing)
{
	struct traced_process *process = process_at(thread->identity);
	__u32 ticket = 0;

	if (process && is_recorded(process))
		ticket = touch_ticket(thread, BPF_CORE_READ((struct folio *)page, index),
				      1U << (folio_order(page, read_word(page)) & 0x1f),
				      TOUCH_CLOCK(process->layout));
	record_shared_page(thread, page, backing, ticket);
}
