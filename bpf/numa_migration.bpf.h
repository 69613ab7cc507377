/*
 * Counts pages that change their node. The kernel replaces a page's table entries with markers that
 * name the old page, and later with entries for the new one, which inherits its mapping and index.
 * The loader leaves out the programs named *move_* on a host with one node.
 */
#pragma once

#include "bpf/numa.h"
#include "bpf/numa_owner.bpf.h"

#include <bpf/bpf_tracing.h>

#define MAPPERS_TRIED 64
#define PAGE_LOCKED 1UL
#define PMD_ORDER (page_shift - 3)

const volatile __u32 node_shift, node_count;
const volatile bool hugetlb_indexes_huge_pages;

/* Set by the loader. */
__u64 first_page; /* the struct page of frame 0 */
int sample_fd;

__u64 sample_page;

/* A task that migrates pages, traced or not. */
struct mover {
	__u32 cause, calls;
	__u64 outer_causes; /* a byte each: allocating the new page may compact or demote others */
	__u64 folio, page;  /* where the latest unmapping began */
	__u32 tries;
	__u32 collapse_node;
	__u64 collapse; /* its struct collapse_control, once it has a huge page */
	struct owner_search search;
};

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct mover);
} movers SEC(".maps");

struct transit_key {
	__u64 mapping, index;
	__u32 mover, call;
};

struct transit {
	__u64 identity;
	__u32 node, pages;
};

/* A page that is freed on its way leaves its entry, so the oldest make room. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 1); /* set by the loader */
	__type(key, struct transit_key);
	__type(value, struct transit);
} transits SEC(".maps");

struct moved_key {
	__u64 identity;
	struct route route;
};

/* Pages since the latest sweep. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 1); /* set by the loader */
	__type(key, struct moved_key);
	__type(value, __u64);
} moved SEC(".maps");

static __always_inline void count_moved(__u64 identity, struct route route, __u64 pages)
{
	struct moved_key key = { identity, route };
	__u64 zero = 0;

	if (route.from_node == route.to_node || !pages || !is_recorded(process_at(identity)))
		return;
	if ((__u32)identity == NO_SLOT) {
		lose(UNIT_MIGRATED, CAUSE_PROCESS_TABLE_FULL, pages);
		return;
	}

	__u64 *sum = bpf_map_lookup_elem(&moved, &key);

	if (!sum) {
		bpf_map_update_elem(&moved, &key, &zero, BPF_NOEXIST);
		sum = bpf_map_lookup_elem(&moved, &key);
	}
	if (sum)
		__sync_fetch_and_add(sum, pages);
	else
		lose(UNIT_MIGRATED, CAUSE_NO_MEMORY, pages);
}

static long report_moved(void *map, struct moved_key *key, __u64 *sum, void *unused)
{
	struct migration_record record = {
		.record = { RECORD_MIGRATION, key->identity, key->identity >> 32, 0 },
		.route = key->route,
		.pages = __sync_lock_test_and_set(sum, 0),
	};

	if (!record.pages && !process_at(key->identity))
		bpf_map_delete_elem(&moved, key);
	if (record.pages && bpf_ringbuf_output(&ss_ring, &record, sizeof(record), BPF_RB_NO_WAKEUP))
		lose(UNIT_MIGRATED, CAUSE_RING_FULL, record.pages);
	return 0;
}

/* Run at each sweep. */
SEC("raw_tp")
int move_report(void *ctx)
{
	bpf_for_each_map_elem(&moved, report_moved, NULL, 0);
	return 0;
}

/* Run once: finds the first page of a file of the loader's. */
SEC("raw_tp")
int move_calibrate(void *ctx)
{
	struct file *file = file_of_descriptor(bpf_get_current_task_btf(), sample_fd);
	__u64 entry = (__u64)BPF_CORE_READ(file, f_mapping, i_pages.xa_head);

	/* A huge page lies below inner nodes, whose pointers end in these bits. */
	for (int depth = 0; depth < 3 && (entry & 3) == 2; depth++)
		entry = read_word((char *)entry - 2 + field_offset(struct xa_node, slots));
	sample_page = entry;
	return 0;
}

static __always_inline __u64 page_of_frame(__u64 frame)
{
	return first_page + frame * bpf_core_type_size(struct page);
}

/* Above a frame's number lie the marker's own bits, or the entry's. */
static __always_inline __u64 frame_in(__u64 bits)
{
	return bits & ((1ULL << (PHYSICAL_BITS - page_shift)) - 1);
}

#if defined(__TARGET_ARCH_x86)
/* What is not present is stored inverted. */
static __always_inline __u64 frame_of_marker(__u64 marker, __u32 order)
{
	return frame_in(~marker >> 9);
}

static __always_inline __u64 frame_of_entry(__u64 entry)
{
	return frame_in((entry & 1 ? entry : ~entry) >> page_shift);
}
#else
/* It starts at bit 12 in 6.12, and at bit 8 in 6.1. A page on its way is locked. */
static __always_inline __u64 frame_of_marker(__u64 marker, __u32 order)
{
	__u64 frame = frame_in(marker >> 12);

	if (read_word((void *)page_of_frame(frame >> order << order)) & PAGE_LOCKED)
		return frame;
	return frame_in(marker >> 8);
}

static __always_inline __u64 frame_of_entry(__u64 entry)
{
	return frame_in(entry >> page_shift);
}
#endif

static __always_inline struct mover *current_mover(__u64 flags)
{
	return bpf_task_storage_get(&movers, bpf_get_current_task_btf(), NULL, flags);
}

static __always_inline struct transit_key transit_key(const struct mover *mover, __u64 folio)
{
	return (struct transit_key){
		.mapping = (__u64)BPF_CORE_READ((struct folio *)folio, mapping),
		.index = BPF_CORE_READ((struct folio *)folio, index),
		.mover = bpf_get_current_pid_tgid(),
		.call = mover->calls,
	};
}

static __always_inline __u64 find_owner(struct mover *mover, const struct transit_key *key,
					__u64 address, __u64 offset, __u32 order)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct owner_search *search = &mover->search;
	struct address_space *file = (void *)key->mapping;
	bool anonymous = key->mapping & MAPPING_ANON;

	/* For these causes a task moves only pages that it maps. */
	if (mover->cause == MOVE_BALANCING || mover->cause == MOVE_MBIND) {
		struct traced_thread *thread = thread_of(task);

		if (thread || anonymous)
			return thread ? thread->identity : 0;
	}
	search->own_mm = (__u64)BPF_CORE_READ(task, mm);
	/* Pages that KSM has merged are in no such tree. */
	if ((key->mapping & MAPPING_FLAGS) > MAPPING_ANON)
		return 0;
	search->mapping = key->mapping;
	search->index = key->index + offset;
	search->address = address;
	if (hugetlb_indexes_huge_pages && !anonymous &&
	    BPF_CORE_READ(file, host, i_sb, s_magic) == HUGETLBFS_MAGIC)
		search->index = key->index << order;
	return owner_find(search);
}

/* This runs for each entry that maps a part of the folio, in each process. */
static __always_inline int page_unmapped(__u64 address, __u64 marker, __u32 order)
{
	struct mover *mover = current_mover(0);

	if (!mover || !mover->cause)
		return 0;

	__u64 frame = frame_of_marker(marker, order), head = frame >> order << order;
	__u64 page = page_of_frame(frame), folio = page_of_frame(head);

	if (folio != mover->folio) {
		mover->folio = folio;
		mover->page = page;
		mover->tries = 0;
	}
	if (page != mover->page || mover->tries++ >= MAPPERS_TRIED)
		return 0;

	struct transit_key key = transit_key(mover, folio);
	struct transit transit = {
		.identity = find_owner(mover, &key, address, frame - head, order),
		.node = read_word((void *)folio) >> node_shift,
		.pages = 1U << order,
	};

	if (!transit.identity)
		return 0;
	mover->tries = MAPPERS_TRIED;
	if (bpf_map_update_elem(&transits, &key, &transit, BPF_ANY))
		lose(UNIT_MIGRATED, CAUSE_NO_MEMORY, transit.pages);
	return 0;
}

/* After a failure the old page comes back, which is on the same node. */
static __always_inline int page_remapped(__u64 entry, __u32 order)
{
	struct mover *mover = current_mover(0);

	if (!mover || !mover->cause)
		return 0;

	__u64 folio = folio_of_page(page_of_frame(frame_of_entry(entry) >> order << order));
	struct transit_key key = transit_key(mover, folio);
	struct transit *found = bpf_map_lookup_elem(&transits, &key);

	mover->folio = 0;
	if (!found)
		return 0;

	struct transit transit = *found;
	struct route route = { transit.node, read_word((void *)folio) >> node_shift, mover->cause };

	bpf_map_delete_elem(&transits, &key);
	count_moved(transit.identity, route, transit.pages);
	return 0;
}

SEC("tp_btf/remove_migration_pte")
int BPF_PROG(move_remap, unsigned long address, unsigned long entry, int order)
{
	return page_remapped(entry, order & 0x1f);
}

SEC("tp_btf/remove_migration_pmd")
int BPF_PROG(move_remap_huge, unsigned long address, unsigned long entry)
{
	return page_remapped(entry, PMD_ORDER);
}

SEC("tp_btf/set_migration_pte")
int BPF_PROG(move_unmap, unsigned long address, unsigned long marker, int order)
{
	return page_unmapped(address, marker, order & 0x1f);
}

SEC("tp_btf/set_migration_pmd")
int BPF_PROG(move_unmap_huge, unsigned long address, unsigned long marker)
{
	return page_unmapped(address, marker, PMD_ORDER);
}

static __always_inline enum move_cause cause_of(__u32 reason)
{
#define IS(name) (reason == bpf_core_enum_value(enum migrate_reason, name))
	/* Compaction stays within a zone. */
	if (IS(MR_COMPACTION))
		return MOVE_NONE;
	if (IS(MR_NUMA_MISPLACED))
		return MOVE_BALANCING;
	if (IS(MR_SYSCALL))
		return MOVE_SYSCALL;
	if (IS(MR_MEMPOLICY_MBIND))
		return MOVE_MBIND;
	if (IS(MR_DEMOTION))
		return MOVE_DEMOTION;
	if (IS(MR_MEMORY_HOTPLUG))
		return MOVE_HOTPLUG;
	if (IS(MR_MEMORY_FAILURE))
		return MOVE_MEMORY_FAILURE;
	if (IS(MR_CONTIG_RANGE))
		return MOVE_CONTIGUOUS_RANGE;
	return IS(MR_LONGTERM_PIN) ? MOVE_LONG_TERM_PIN : MOVE_OTHER;
#undef IS
}

/* The end is attached before the start, so that a cause is never left set. */
SEC("tp_btf/mm_migrate_pages")
int move_end(void *ctx)
{
	struct mover *mover = current_mover(0);

	if (!mover)
		return 0;
	mover->cause = mover->outer_causes & 0xff;
	mover->outer_causes >>= 8;
	return 0;
}

SEC("tp_btf/mm_migrate_pages_start")
int BPF_PROG(move_start, int mode, int reason)
{
	enum move_cause cause = cause_of(reason);
	struct mover *mover = current_mover(cause ? BPF_LOCAL_STORAGE_GET_F_CREATE : 0);

	if (!mover)
		return 0;
	if (!mover->cause && !mover->outer_causes)
		mover->calls++;
	mover->outer_causes = mover->outer_causes << 8 | mover->cause;
	mover->cause = cause;
	mover->folio = 0;
	return 0;
}

struct collapse {
	__u64 identity;
	const __u32 *pages_by_node;
	__u32 to_node;
};

static long count_collapsed(__u32 node, struct collapse *collapse)
{
	struct route route = { node, collapse->to_node, MOVE_COLLAPSE };
	__u32 pages;

	bpf_probe_read_kernel(&pages, sizeof(pages), collapse->pages_by_node + node);
	count_moved(collapse->identity, route, pages);
	return 0;
}

SEC("tp_btf/mm_collapse_huge_page")
int BPF_PROG(fentry_move_collapsed, struct mm_struct *mm, int succeeded)
{
	struct mover *mover = current_mover(0);

	if (!mover || !mover->collapse)
		return 0;

	struct collapse collapse = {
		.identity = succeeded ? owner_of_space((__u64)mm) : 0,
		.pages_by_node = (void *)(mover->collapse +
					  field_offset(struct collapse_control, node_load)),
		.to_node = mover->collapse_node,
	};

	mover->collapse = 0;
	if (collapse.identity)
		bpf_loop(node_count, count_collapsed, &collapse, 0);
	return 0;
}

/* The loader points this at the function that allocates the huge page for a collapse. */
SEC("fexit")
int fentry_move_collapse_page(__u64 *ctx)
{
	struct mover *mover = current_mover(BPF_LOCAL_STORAGE_GET_F_CREATE);
	__u64 result, control;

	if (!mover || bpf_get_func_arg(ctx, 0, &result) || bpf_get_func_arg(ctx, 2, &control))
		return 0;
	mover->collapse = control;
	mover->collapse_node = read_word((void *)read_word((void *)result)) >> node_shift;
	return 0;
}
