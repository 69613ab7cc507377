/* The memory source's settings and per-thread state, and how a touch enters the journal. */
#pragma once

#include "bpf/journal.bpf.h"
#include "bpf/memory.h"
#include "bpf/stack.h"

const volatile __u32 page_shift;
const volatile __u32 node_shift; /* where a page's flags hold its node; 0 with a single node */
const volatile __u32 cpu_words;	 /* 0 where there are too many CPUs to test affinities */
const volatile bool tracepoints_preemptible;	/* for the loader's count of losses */
const volatile bool hugetlb_indexes_huge_pages; /* before 6.7; base pages since */

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1); /* set by the loader */
	__type(key, __u32);
	__type(value, struct foreign_cpus);
} foreign_cpus SEC(".maps");

/* The latest mapping in which a page's index was turned into an address. */
struct located {
	__u64 mapping, layout;
	__u64 first_index, pages, start;
	bool has_file, writable;
	bool alone;	/* no other mapping of the process has any of its indexes */
	bool ambiguous; /* another has the one that was asked for */
};

/* A page that the thread was given, which may or may not have become the job's memory. */
struct candidate {
	__u64 page; /* whoever exchanges this for 0 decides */
	__u32 faults, major_faults;
	struct journal_entry entry;
};

#define PLACES 64

/* The stack that was last found at a place in the code; see memory_sites.bpf.h. */
struct place {
	__u32 tag, ticket;
	__u32 next;  /* the page that would continue its run */
	__u16 stamp; /* changes with time, and with the address space */
	__u16 pages; /* since the check */
};

#define TOPS 16
#define TOP_REGISTERS 5

/* The word that was last on top of the stack, at one instruction and stack pointer. */
struct top {
	__u32 tag, word;
	__u32 faults;	 /* since the word changed */
	__u32 registers; /* their hashes at the last */
	__u32 varying;	 /* the bits of those that have changed meanwhile */
};

/* Faults that get the latest one's stack for as long as nothing that decided on it has changed. */
struct streak {
	__u64 regs; /* where the thread's are */
	__u64 code, stack, jiffies;
	__u64 registers[TOP_REGISTERS];
	__u32 clock, ticket, next, limit;
	__u8 calm; /* a bit for each register that must stay as it is */
	__u8 granted, left;
	__u8 top, place; /* which learn of these faults at the end */
};

struct memory_state {
	__u64 call_clock; /* at the entry of the mapping call that is under way; else 0 */
	__u64 old_break;
	__u64 data_end; /* of its latest writable mapping of a file, which a .bss may follow */
	__u64 fresh_start, fresh_end; /* shared pages that it has allocated but not yet mapped */
	__u64 fault_address;
	__u32 fault_number;
	bool swapping_in, migrating, stack_told;
	struct located located;
	struct candidate earlier, latest;
	__u32 debt; /* for checks of the stack */
	__u16 cpu_plus_1, cpu_node;
	struct streak streak;
	struct place places[PLACES];
	struct top tops[TOPS];
};
_Static_assert(sizeof(struct memory_state) <= sizeof(((struct traced_thread *)0)->memory), "fits");

static __always_inline struct memory_state *memory_of(struct traced_thread *thread)
{
	return (struct memory_state *)thread->memory;
}

static __always_inline __u32 fault_count(struct task_struct *task)
{
	return task->min_flt + task->maj_flt;
}

static __always_inline void fault_begin(struct task_struct *task, struct memory_state *state,
					__u64 address)
{
	state->fault_address = address;
	state->fault_number = fault_count(task);
}

/* The address of the fault that the thread is in, or 0. The kernel counts a fault at its end. */
static __always_inline __u64 fault_address(struct task_struct *task,
					   const struct memory_state *state)
{
	return state->fault_number == fault_count(task) ? state->fault_address : 0;
}

static __always_inline __u64 round_down(__u64 address, __u32 shift)
{
	return address >> shift << shift;
}

static __always_inline __u32 node_of_page(unsigned long flags)
{
	__u32 shift = node_shift;

	return shift ? flags >> shift : 0;
}

static __always_inline bool is_pinned(struct task_struct *task, __u32 node)
{
	struct foreign_cpus *foreign = bpf_map_lookup_elem(&foreign_cpus, &node);
	__u32 words =
		cpu_words; /* once: the verifier drops a test that it can decide, but no load */
	__u64 outside = 0;

	if (!foreign || !words)
		return false;
#define TEST_WORD(i)     \
	if (words > (i)) \
	outside |= task->cpus_mask.bits[i] & foreign->words[i]
#define TEST_WORDS(i)       \
	TEST_WORD(i);       \
	TEST_WORD((i) + 1); \
	TEST_WORD((i) + 2); \
	TEST_WORD((i) + 3)
	TEST_WORDS(0);
	if (words > 4) {
		TEST_WORDS(4);
		TEST_WORDS(8);
		TEST_WORDS(12);
	}
	return !outside;
}

/* MADV_COLLAPSE copies pages that were touched long ago into a new huge one. */
static __always_inline bool is_collapsing(struct task_struct *task)
{
	struct pt_regs *regs = (struct pt_regs *)bpf_task_pt_regs(task);
	long number = syscall_number(regs);

	return (number == __NR_madvise && (int)argument3(regs) == MADV_COLLAPSE) ||
	       (number == __NR_process_madvise && (int)argument4(regs) == MADV_COLLAPSE);
}

/* exec fills a new address space, in which the old process has no addresses. */
static __always_inline bool is_in_exec(struct task_struct *task)
{
	long number = syscall_number((struct pt_regs *)bpf_task_pt_regs(task));

	return number == __NR_execve || number == __NR_execveat;
}

/* From Linux 6.10 the CPU's number takes no call, but its node still does. */
static __always_inline __u32 current_node(struct memory_state *state)
{
	__u16 cpu_plus_1 = bpf_get_smp_processor_id() + 1;

	if (state->cpu_plus_1 != cpu_plus_1) {
		state->cpu_node = bpf_get_numa_node_id();
		state->cpu_plus_1 = cpu_plus_1;
	}
	return state->cpu_node;
}

/* Fills in who touches a page here and now; the caller adds what and where it is. */
static __always_inline void touch_begin(struct journal_entry *touch, struct task_struct *task,
					struct traced_thread *thread,
					const struct traced_process *process,
					unsigned long page_flags)
{
	__u32 cpu_node = current_node(memory_of(thread));

	touch->small = TOUCH_NODES(cpu_node, node_of_page(page_flags));
	touch->flags = (is_pinned(task, cpu_node) ? TOUCH_PINNED : 0) |
		       (memory_of(thread)->call_clock ? TOUCH_IN_CALL : 0);
	touch->epoch = process ? process->epoch : 0;
	touch->second = TOUCH_DATE(process ? process->layout : 0, 0);
}

static __always_inline void touch_record(struct traced_thread *thread,
					 const struct journal_entry *touch)
{
	struct journal_entry *last = journal_last(thread);

	/* A page whose stack was checked may continue a run whose stack was not. */
	if (last && last->unit == touch->unit && last->flags == touch->flags &&
	    last->small == touch->small && last->epoch == touch->epoch &&
	    (last->second == touch->second ||
	     last->second == (touch->second | TOUCH_DATE(0, STACK_ESTIMATED))) &&
	    touch->first == (last->first ? last->first + ((__u64)last->count << page_shift) : 0))
		journal_extend(thread, last, touch->count);
	else
		journal_append(thread, touch);
}

/* Within exec, a task has its new address space while it is still the old process. */
static __always_inline bool has_own_addresses(struct task_struct *task,
					      const struct traced_process *process)
{
	return process->mm == (__u64)task->mm;
}

static __always_inline enum backing backing_of_inode(struct inode *inode)
{
	unsigned long magic = BPF_CORE_READ(inode, i_sb, s_magic);

	if (magic == HUGETLBFS_MAGIC)
		return BACKING_HUGETLB;
	/* /dev is a tmpfs too. */
	if (magic == TMPFS_MAGIC && (BPF_CORE_READ(inode, i_mode) & MODE_TYPE) != MODE_CHAR)
		return BACKING_SHMEM;
	return BACKING_FILE;
}
