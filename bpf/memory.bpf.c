/*
 * The memory source. The loader picks the programs named fentry_* or those named tp_*; the others
 * serve both methods. This file holds the hooks that placement and mappings have in common.
 */
#include "bpf/code_list.bpf.h"
#include "bpf/memory_fentry.bpf.h"
#include "bpf/memory_mapping.bpf.h"
#include "bpf/memory_tracepoint.bpf.h"
#include "bpf/numa_policy.bpf.h"

/* Page cache and shared hugetlb pages. Other shared memory does not pass here. */
SEC("tp_btf/mm_filemap_add_to_page_cache")
int BPF_PROG(on_cache_add, struct folio *folio)
{
	struct traced_thread *thread = thread_of(bpf_get_current_task_btf());

	if (!thread)
		return 0;

	struct memory_state *state = memory_of(thread);

	if (state->latest.page == (__u64)folio)
		state->latest.page = 0;
	shared_page_added(thread, folio, backing_of_inode(BPF_CORE_READ(folio, mapping, host)));
	return 0;
}

/* Each exit is attached before its entry, so that a call never seems to last for ever. */
#define MAPPING_CALL(name, op)                                                        \
	SEC("fexit/" SYSCALL(name))                                                   \
	int BPF_PROG(fentry_##name##_exit, struct pt_regs *regs, long result)         \
	{                                                                             \
		struct traced_thread *thread = thread_of(bpf_get_current_task_btf()); \
                                                                                      \
		return thread ? mapping_exit(thread, regs, op, result) : 0;           \
	}                                                                             \
                                                                                      \
	SEC("fentry/" SYSCALL(name))                                                  \
	int fentry_##name##_enter(void *ctx)                                          \
	{                                                                             \
		struct task_struct *task = bpf_get_current_task_btf();                \
		struct traced_thread *thread = thread_of(task);                       \
                                                                                      \
		if (thread)                                                           \
			mapping_enter(task, thread);                                  \
		return 0;                                                             \
	}

MAPPING_CALL(mmap, OP_MMAP)
MAPPING_CALL(munmap, OP_MUNMAP)
MAPPING_CALL(mremap, OP_MREMAP)
MAPPING_CALL(brk, OP_BRK)
MAPPING_CALL(shmat, OP_SHMAT)
MAPPING_CALL(shmdt, OP_SHMDT)

static __always_inline int op_of_syscall(struct task_struct *task, long number)
{
	if (in_32bit_syscall(task))
		return -1;
	switch (number) {
	case __NR_mmap:
		return OP_MMAP;
	case __NR_munmap:
		return OP_MUNMAP;
	case __NR_mremap:
		return OP_MREMAP;
	case __NR_brk:
		return OP_BRK;
	case __NR_shmat:
		return OP_SHMAT;
	case __NR_shmdt:
		return OP_SHMDT;
	default:
		return -1;
	}
}

SEC("tp_btf/sys_exit")
int BPF_PROG(tp_syscall_exit, struct pt_regs *regs, long result)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct traced_thread *thread = thread_of(task);

	if (!thread)
		return 0;
	settle_all(thread, false);
	policy_call_exit(task, thread, regs, result);

	int op = op_of_syscall(task, syscall_number(regs));

	/* The kernel leaves this result in a call that it never ran, as when its thread was killed.
	 */
	return op < 0 || result == -ENOSYS ? 0 : mapping_exit(thread, regs, op, result);
}

SEC("tp_btf/sys_enter")
int BPF_PROG(tp_syscall_enter, struct pt_regs *regs, long number)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct traced_thread *thread = thread_of(task);

	if (!thread)
		return 0;
	settle_all(thread, false);
	memory_of(thread)->fault_address = 0;
	memory_of(thread)->call_clock = 0;
	if (op_of_syscall(task, number) >= 0) {
		mapping_enter(task, thread);
	} else if (number == __NR_madvise) {
		struct traced_process *process = process_at(thread->identity);

		/* It may free another thread's candidate. */
		if (process)
			__sync_fetch_and_add(&process->layout, 1);
	}
	return 0;
}
