/* The memory source's records. */
#pragma once

#include "bpf/allocations.h"

enum backing {
	BACKING_ANON,
	BACKING_SHMEM,
	BACKING_FILE,
	BACKING_HUGETLB,
	BACKING_OF_REGION, /* the page was gone before it could be examined */
};

/*
 * A journal entry of UNIT_FIRST_TOUCH or UNIT_MAPPED_EXISTING is a run of `count` base pages:
 * `first` is its address, or 0 where the process has not mapped it; `second`, `small` and
 * `flags` are packed as follows. Of the process's layout clock there is room for the low half.
 */
#define TOUCH_DATE(clock, ticket) ((__u64)(__u32)(ticket) << 32 | (__u32)(clock))
#define TOUCH_CLOCK(second) ((__u32)(second))
#define TOUCH_TICKET(second) ((__u32)((second) >> 32))

#define TOUCH_NODES(cpu_node, page_node) ((__u32)(cpu_node) << 16 | (page_node))
#define TOUCH_CPU_NODE(small) ((small) >> 16)
#define TOUCH_PAGE_NODE(small) ((small)&0xffff)

#define TOUCH_SHAPE(backing, order) ((backing) << 6 | (order))
#define TOUCH_ORDER(flags) ((flags)&0x3f)
#define TOUCH_BACKING(flags) ((flags) >> 6 & 7)
#define TOUCH_PINNED 0x200
#define TOUCH_IN_CALL 0x400 /* populated by a mapping call that had not returned yet */

enum mapping_op {
	OP_MMAP,
	OP_MUNMAP,
	OP_MREMAP,
	OP_BRK,
	OP_SHMAT,
	OP_SHMDT,
	OP_FOUND,  /* no call: a mapping that exec made, or that was there before */
	OP_THREAD, /* no call: `start` is a thread's stack pointer, and `end` its thread pointer */
};

#define MAPPING_FAILED 0x01
#define MAPPING_COUNTED 0x02 /* made while recording */
#define MAPPING_KEEPS_OLD 0x04
#define MAPPING_STACK 0x08
#define MAPPING_HEAP 0x10
#define MAPPING_PATH_CUT 0x20
#define MAPPING_RESERVE 0x40 /* addresses for later use, as an arena of malloc is */
#define MAPPING_DATA 0x80    /* large, and perhaps the .data or .bss of a program or library */

/* Two of the largest base pages, so that a variable has one to itself. */
#define VARIABLE_MIN_BYTES (128 << 10)

/* glibc moves the break by 128 KiB more than it needs, so this much is for a large block. */
#define LARGE_BREAK_BYTES (2ULL * ALLOCATION_MIN_BYTES)
/* A mapping has one chance of a stack, which ranks that load their libraries must not use up. */
#define LARGE_MAPPING_BYTES (2ULL << 20)

#define PATH_BYTES 1024
#define NAME_BYTES 256

/*
 * Addresses are given up at some moment after a call's entry, and taken before its return. So a
 * removal dates from `entry_clock` and an addition from `exit_clock`, and the two are in the right
 * order even when one thread's munmap returns after another's mmap has reused the addresses.
 */
struct mapping_record {
	struct record record;
	__u8 op, backing;
	__u16 flags;
	__u32 epoch;
	__u64 entry_clock, exit_clock;
	__u64 old_start, old_end; /* for brk, the break before and after */
	__u64 start, end;
	__u32 path_bytes;
	__u32 ticket; /* of the call's stack, where it adds memory */
	char path[PATH_BYTES +
		  NAME_BYTES]; /* the file's name, then its folders', each ending in NUL */
};

#define MAPPING_RECORD_BYTES __builtin_offsetof(struct mapping_record, path)

#define CPU_WORDS 16

/* For a node, the online CPUs of all other nodes. */
struct foreign_cpus {
	__u64 words[CPU_WORDS];
};
