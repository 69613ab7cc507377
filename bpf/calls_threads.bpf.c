/* Reads a thread's registers from outside, without waking it. Nothing here is attached to the job.
 */
#include "bpf/calls_threads.h"
#include "bpf/code_list.bpf.h"

#define RWSEM_WRITER_OR_WAITERS 0x3
#define TASK_STOPPED_OR_TRACED 0xc

struct task_struct___switches {
	unsigned long nvcsw, nivcsw;
} __attribute__((preserve_access_index));

static long take_end(struct task_struct *task, struct vm_area_struct *vma, __u64 *end)
{
	*end = vma->vm_end;
	return 0;
}

SEC("iter/task")
int read_thread(struct bpf_iter__task *ctx)
{
	struct task_struct *task = ctx->task;

	if (!task || !task->mm || task->flags & PF_EXITING)
		return 0;

	struct traced_thread *thread = thread_of(task);

	if (!thread)
		return 0;

	struct task_struct___switches *counts = (void *)task;
	struct pt_regs *regs = (struct pt_regs *)bpf_task_pt_regs(task);
	struct thread_state state = {
		.key = thread->identity >> 32,
		.on_cpu = task->on_cpu != 0,
		.stopped = (task->__state & TASK_STOPPED_OR_TRACED) != 0,
		.locked = (task->mm->mmap_lock.count.counter & RWSEM_WRITER_OR_WAITERS) != 0,
	};

	state.switches = BPF_CORE_READ(counts, nvcsw) + BPF_CORE_READ(counts, nivcsw);
	state.pc = instruction_pointer(regs);
	state.sp = stack_pointer(regs);
	if (!state.on_cpu && !state.locked)
		bpf_find_vma(task, state.sp, take_end, &state.stack_end, 0);
	copy_dwarf_registers(state.registers, regs);
	bpf_seq_write(ctx->meta->seq, &state, sizeof(state));
	return 0;
}
