/* Reports what changes a process's address space, and what was in it already. */
#pragma once

#include "bpf/listing.h"
#include "bpf/memory_state.bpf.h"
#include "bpf/stack.bpf.h"

#include <bpf/bpf_tracing.h>

#define MAX_PATH_STEPS 64
#define EXEC_NEIGHBOURS 6
#define DEV_ZERO (1 << KERNEL_MINOR_BITS | 5)

/* Too large for the stack, and a program may be preempted, so it cannot be per CPU. */
struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct mapping_record);
} drafts SEC(".maps");

static __always_inline struct mapping_record *draft_begin(const struct traced_thread *thread,
							  enum mapping_op op)
{
	struct mapping_record *draft = bpf_task_storage_get(&drafts, bpf_get_current_task_btf(),
							    NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);

	if (draft) {
		__builtin_memset(draft, 0, MAPPING_RECORD_BYTES);
		record_fill(&draft->record, RECORD_MAPPING, thread);
		draft->op = op;
	}
	return draft;
}

static __always_inline __u64 draft_size(const struct mapping_record *draft)
{
	__u64 size = MAPPING_RECORD_BYTES + draft->path_bytes;

	opaque(size);
	return size < sizeof(*draft) ? size : sizeof(*draft);
}

static __always_inline void mapping_lost(struct traced_process *process, bool counted,
					 enum cause cause)
{
	process->layout_stale = 1;
	if (is_recording())
		lose(counted ? UNIT_MAPPINGS : UNIT_LAYOUT_CHANGES, cause, 1);
}

static __always_inline void draft_send(struct mapping_record *draft, struct traced_process *process)
{
	/* The file of global variables can be opened only while the process lives. */
	__u64 wakeup = draft->flags & MAPPING_DATA ? BPF_RB_FORCE_WAKEUP : ring_wakeup();

	if (bpf_ringbuf_output(&ss_ring, draft, draft_size(draft), wakeup))
		mapping_lost(process, draft->flags & MAPPING_COUNTED, CAUSE_RING_FULL);
}

struct path_walk {
	struct mapping_record *draft;
	struct dentry *dentry;
	struct mount *mount;
};

static long path_step(__u32 index, struct path_walk *walk)
{
	struct mapping_record *draft = walk->draft;
	struct dentry *dentry = walk->dentry;
	struct mount *mount = walk->mount;

	if (dentry == BPF_CORE_READ(mount, mnt.mnt_root)) {
		walk->dentry = BPF_CORE_READ(mount, mnt_mountpoint);
		walk->mount = BPF_CORE_READ(mount, mnt_parent);
		if (walk->mount != mount && walk->mount)
			return 0;
	} else {
		__u64 used = READ_ONCE(draft->path_bytes);

		if (used >= PATH_BYTES)
			return 1;

		long length = bpf_probe_read_kernel_str(draft->path + used, NAME_BYTES,
							BPF_CORE_READ(dentry, d_name.name));

		if (length <= 0)
			return 1;
		draft->path_bytes = used + length;
		walk->dentry = BPF_CORE_READ(dentry, d_parent);
		if (walk->dentry != dentry)
			return 0;
	}
	draft->flags &= ~MAPPING_PATH_CUT;
	return 1;
}

static __noinline int describe_file(struct mapping_record *draft, struct file *file, bool shared)
{
	struct inode *inode = BPF_CORE_READ(file, f_inode);
	struct path_walk walk = {
		.draft = draft,
		.dentry = BPF_CORE_READ(file, f_path.dentry),
		.mount = owner_of(BPF_CORE_READ(file, f_path.mnt), struct mount, mnt),
	};

	draft->backing = backing_of_inode(inode);
	if (BPF_CORE_READ(inode, i_rdev) == DEV_ZERO)
		draft->backing = shared ? BACKING_SHMEM : BACKING_ANON;
	draft->flags |= MAPPING_PATH_CUT;
	bpf_loop(MAX_PATH_STEPS, path_step, &walk, 0);
	return 0;
}

/* For a private and writable mapping. Mappings must be passed in rising order. */
static __always_inline void mark_data(struct mapping_record *draft, __u64 *data_end)
{
	bool is_data = draft->path_bytes || draft->start == *data_end;

	if (draft->path_bytes)
		*data_end = draft->end;
	if (is_data && draft->end - draft->start >= VARIABLE_MIN_BYTES - (1ULL << page_shift))
		draft->flags |= MAPPING_DATA;
}

static __always_inline bool is_private_and_writable(struct vm_area_struct *vma)
{
	return (BPF_CORE_READ(vma, vm_flags) & (VM_WRITE | VM_SHARED)) == VM_WRITE;
}

static __always_inline void describe_vma(struct mapping_record *draft, struct vm_area_struct *vma)
{
	struct file *file = BPF_CORE_READ(vma, vm_file);
	struct mm_struct *mm = BPF_CORE_READ(vma, vm_mm);
	__u64 stack = BPF_CORE_READ(mm, start_stack);

	draft->start = BPF_CORE_READ(vma, vm_start);
	draft->end = BPF_CORE_READ(vma, vm_end);
	if (file)
		describe_file(draft, file, BPF_CORE_READ(vma, vm_flags) & VM_SHARED);
	else if (draft->start <= stack && stack <= draft->end)
		draft->flags |= MAPPING_STACK;
	else if (draft->start < BPF_CORE_READ(mm, brk) && draft->end > BPF_CORE_READ(mm, start_brk))
		draft->flags |= MAPPING_HEAP;
}

static long take_vma(struct task_struct *task, struct vm_area_struct *vma, __u64 *found)
{
	*found = (__u64)vma;
	return 0;
}

/* Only for a mapping that the current thread has just made, which nothing else knows yet. */
static __always_inline struct vm_area_struct *own_vma_at(__u64 address)
{
	__u64 found = 0;

	bpf_find_vma(bpf_get_current_task_btf(), address, take_vma, &found, 0);
	return (struct vm_area_struct *)READ_ONCE(found);
}

static __always_inline __u64 page_round_up(__u64 value)
{
	return (value + (1ULL << page_shift) - 1) >> page_shift << page_shift;
}

static __always_inline void mapping_enter(struct task_struct *task, struct traced_thread *thread)
{
	struct traced_process *process = process_at(thread->identity);
	struct memory_state *state = memory_of(thread);

	if (process)
		state->call_clock = __sync_fetch_and_add(&process->layout, 1) + 1;
	state->old_break = task->mm->brk;
	state->fresh_start = state->fresh_end = 0;
}

static __always_inline void describe_mmap(struct mapping_record *draft, struct task_struct *task,
					  struct pt_regs *regs)
{
	__u64 flags = argument4(regs);
	bool shared = (flags & MAP_TYPE) == MAP_SHARED || (flags & MAP_TYPE) == MAP_SHARED_VALIDATE;

	draft->end = draft->start + page_round_up(argument2(regs));
	if (!(flags & MAP_ANONYMOUS))
		describe_file(draft, file_of_descriptor(task, argument5(regs)), shared);
	else if (flags & MAP_HUGETLB)
		draft->backing = BACKING_HUGETLB;
	else if (shared)
		draft->backing = BACKING_SHMEM;
	else if (flags & MAP_NORESERVE && argument3(regs) == PROT_NONE)
		draft->flags |= MAPPING_RESERVE;

	/* The kernel rounds these up to a huge page. */
	struct vm_area_struct *vma =
		draft->backing == BACKING_HUGETLB ? own_vma_at(draft->start) : NULL;

	if (vma)
		draft->end = BPF_CORE_READ(vma, vm_end);
}

static __noinline struct mapping_record *
describe_call(struct traced_thread *thread, struct pt_regs *regs, enum mapping_op op, __u64 result)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct memory_state *state = memory_of(thread);
	__u64 entry_clock = state->call_clock;
	bool counted = process_for(thread, UNIT_MAPPINGS, 1);
	struct traced_process *process = process_at(thread->identity);

	state->call_clock = 0;
	if (!process)
		return NULL;

	struct mapping_record *draft = draft_begin(thread, op);

	if (!draft) {
		mapping_lost(process, counted, CAUSE_NO_MEMORY);
		return NULL;
	}
	draft->epoch = process->epoch;
	draft->exit_clock = __sync_fetch_and_add(&process->layout, 1) + 1;
	draft->entry_clock = entry_clock ?: draft->exit_clock;
	draft->flags = counted ? MAPPING_COUNTED : 0;
	if (op == OP_BRK) {
		draft->old_start = entry_clock ? state->old_break : result;
		draft->old_end = result;
		if (argument1(regs) && argument1(regs) != result)
			draft->flags |= MAPPING_FAILED;
	} else if (is_error(result)) {
		draft->flags |= MAPPING_FAILED;
	} else if (op == OP_MMAP) {
		draft->start = result;
		describe_mmap(draft, task, regs);
		if ((argument4(regs) & (MAP_TYPE | MAP_FIXED)) == (MAP_PRIVATE | MAP_FIXED) &&
		    argument3(regs) & PROT_WRITE)
			mark_data(draft, &state->data_end);
	} else if (op == OP_SHMAT) {
		struct vm_area_struct *vma = own_vma_at(result);

		if (vma)
			describe_vma(draft, vma);
		else
			process->layout_stale = 1;
	} else {
		draft->old_start = argument1(regs);
		if (op != OP_SHMDT)
			draft->old_end = draft->old_start + page_round_up(argument2(regs));
		if (op == OP_MREMAP) {
			draft->start = result;
			draft->end = result + page_round_up(argument3(regs));
			if (argument4(regs) & MREMAP_DONTUNMAP)
				draft->flags |= MAPPING_KEEPS_OLD;
		}
	}
	return draft;
}

/* Inlined, so that the hooks of calls which only remove a mapping hold no code for stacks. */
static __always_inline int mapping_exit(struct traced_thread *thread, struct pt_regs *regs,
					enum mapping_op op, __u64 result)
{
	struct mapping_record *draft = describe_call(thread, regs, op, result);
	struct traced_process *process = draft ? process_at(thread->identity) : NULL;

	if (!process)
		return 0;

	bool is_large =
		draft->end >= draft->start + LARGE_MAPPING_BYTES && draft->backing != BACKING_FILE;
	bool adds = op != OP_MUNMAP && op != OP_SHMDT && draft->end;

	if (op == OP_BRK ? draft->old_end >= draft->old_start + LARGE_BREAK_BYTES : adds)
		draft->ticket = stack_identify(
			thread, is_large ? STACK_FOR_LARGE_MAPPING : STACK_FOR_MAPPING, 0);
	draft_send(draft, process);
	return 0;
}

struct neighbour_walk {
	struct traced_thread *thread;
	struct traced_process *process;
	__u64 address;
	bool downwards;
};

static long next_neighbour(__u32 index, struct neighbour_walk *walk)
{
	struct vm_area_struct *vma = own_vma_at(walk->address);

	if (!vma)
		return 1;

	struct mapping_record *draft = draft_begin(walk->thread, OP_FOUND);

	if (!draft) {
		mapping_lost(walk->process, false, CAUSE_NO_MEMORY);
		return 1;
	}
	describe_vma(draft, vma);
	if (is_private_and_writable(vma))
		mark_data(draft, &memory_of(walk->thread)->data_end);
	walk->address = walk->downwards ? draft->start - 1 : draft->end;
	draft_send(draft, walk->process);
	return 0;
}

static __noinline int report_neighbours(struct neighbour_walk *walk, __u64 address, bool downwards)
{
	walk->address = address;
	walk->downwards = downwards;
	return bpf_loop(EXEC_NEIGHBOURS, next_neighbour, walk, 0);
}

/*
 * exec maps the program, its loader and the stack without a system call, and a short process is
 * gone before user space could look. The tracker was attached first, so the new key is in place.
 */
SEC("tp_btf/sched_process_exec")
int BPF_PROG(on_exec, struct task_struct *task)
{
	struct neighbour_walk walk = { .thread = thread_of(task) };

	if (!walk.thread)
		return 0;
	walk.process = process_at(walk.thread->identity);
	if (!walk.process)
		return 0;

	struct pt_regs *regs = (struct pt_regs *)bpf_task_pt_regs(task);
	struct memory_state *state = memory_of(walk.thread);

	/* The last page that exec itself touched belongs to the new image, whose clocks start anew.
	 */
	state->located.mapping = 0;
	state->streak.code = 0;
	state->latest.entry.epoch = state->earlier.entry.epoch = 0;
	state->latest.entry.second = state->earlier.entry.second = 0;
	report_neighbours(&walk, task->mm->start_data, false);
	report_neighbours(&walk, task->mm->start_data - 1, true);
	report_neighbours(&walk, task->mm->start_code, true);
	report_neighbours(&walk, instruction_pointer(regs), false);
	report_neighbours(&walk, task->mm->start_stack, false);
	return 0;
}

static __always_inline void report_stack(struct task_struct *task)
{
	struct traced_thread *thread = thread_of(task);
	struct traced_process *process = thread ? process_at(thread->identity) : NULL;

	if (!process || task->pid == task->tgid || memory_of(thread)->stack_told)
		return;

	struct mapping_record *draft = draft_begin(thread, OP_THREAD);

	if (!draft)
		return;
	draft->start = stack_pointer((struct pt_regs *)bpf_task_pt_regs(task));
	draft->end = thread_pointer(task);
	draft->exit_clock = __sync_fetch_and_add(&process->layout, 1) + 1;
	memory_of(thread)->stack_told =
		!bpf_ringbuf_output(&ss_ring, draft, MAPPING_RECORD_BYTES, ring_wakeup());
}

SEC("tp_btf/sched_process_fork")
int BPF_PROG(on_fork, struct task_struct *parent, struct task_struct *child)
{
	report_stack(child);
	return 0;
}

/* For the threads that were there before their process was traced. */
SEC("iter/task")
int report_stacks(struct bpf_iter__task *ctx)
{
	struct task_struct *task = ctx->task;

	if (task)
		report_stack(task);
	return 0;
}

__u64 listed_data_end;

/* Lists the mappings of the process that the loader names. */
SEC("iter/task_vma")
int list_mappings(struct bpf_iter__task_vma *ctx)
{
	struct task_struct *task = ctx->task;
	struct vm_area_struct *vma = ctx->vma;

	if (!task || !vma)
		return listing_end(ctx->meta);

	struct traced_thread *thread = thread_of(task);
	struct mapping_record *draft = thread ? draft_begin(thread, OP_FOUND) : NULL;

	if (draft) {
		describe_vma(draft, vma);
		if (is_private_and_writable(vma))
			mark_data(draft, &listed_data_end);
		bpf_seq_write(ctx->meta->seq, draft, draft_size(draft));
	}
	return 0;
}
