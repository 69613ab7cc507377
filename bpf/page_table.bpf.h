/*
 * Finds the page behind an address of the current task in x86-64's page tables, without a lock.
 * Callers run with interrupts off, which keeps the tables from being freed.
 */
#pragma once

#include "bpf/kernel.bpf.h"

#define ENTRY_PRESENT 0x001
#define ENTRY_HUGE 0x080
#define ENTRY_HIDDEN 0x100  /* _PAGE_PROTNONE, in an entry that is not present */
#define ENTRY_SPECIAL 0x200 /* a device's memory or the zero page */
#define TABLE_ENTRIES 512
#define BASE_SHIFT 12
#define LEVEL_SHIFT 9

/* Set by page_table_calibrate(). Some kernels have the last two as these constants. */
__u64 direct_map, page_array;
__u64 physical_bits = (1ULL << 52) - 1;
__u32 top_shift = 39;

struct leaf {
	__u64 entry;
	__u64 physical; /* of the base page; set if the entry is present or hidden */
};

__verified_once int page_table_walk(__u64 address, struct leaf *leaf)
{
	__u64 mm = load_word((char *)bpf_get_current_task() + field_offset(struct task_struct, mm));
	__u64 table = load_word((char *)mm + field_offset(struct mm_struct, pgd)), entry = 0;
	__u32 shift = top_shift;

	if (!leaf || !direct_map || !page_array)
		return 0;
	for (int level = 0; level < 5; level++, shift -= LEVEL_SHIFT) {
		entry = load_word((__u64 *)table + (address >> shift) % TABLE_ENTRIES);
		if (shift == BASE_SHIFT || !(entry & ENTRY_PRESENT) || entry & ENTRY_HUGE)
			break;
		table = direct_map + (entry & physical_bits) / 4096 * 4096;
	}

	/* Against L1TF, an entry that is not present has its address inverted. */
	__u64 frame = (entry & ENTRY_PRESENT ? entry : ~entry) & physical_bits;
	__u64 within = (1ULL << shift) - 1;

	leaf->entry = entry;
	leaf->physical = ((frame & ~within) | (address & within)) / 4096 * 4096;
	return 0;
}

static __always_inline unsigned long leaf_page_flags(const struct leaf *leaf)
{
	return read_word((void *)page_array +
			 (leaf->physical >> BASE_SHIFT) * bpf_core_type_size(struct page));
}

#define READ_KERNEL_VARIABLE(to, name)                                            \
	do {                                                                      \
		char symbol[] = name;                                             \
		__u64 place = 0;                                                  \
                                                                                  \
		if (!bpf_kallsyms_lookup_name(symbol, sizeof(symbol), 0, &place)) \
			bpf_probe_read_kernel(&(to), sizeof(to), (void *)place);  \
	} while (0)

/* For a syscall program. Returns the word at the start of a page, as read through the tables. */
static __always_inline __u64 page_table_calibrate(__u64 address)
{
	struct leaf leaf = { 0 };

	READ_KERNEL_VARIABLE(physical_bits, "physical_mask");
	READ_KERNEL_VARIABLE(top_shift, "pgdir_shift");
	READ_KERNEL_VARIABLE(direct_map, "page_offset_base");
	READ_KERNEL_VARIABLE(page_array, "vmemmap_base");
	page_table_walk(address, &leaf);
	if (!(leaf.entry & ENTRY_PRESENT))
		return 0;
	return read_word((void *)direct_map + leaf.physical);
}
