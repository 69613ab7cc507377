/* Lists a process's code, and tells which calls of mmap add to it. */
#pragma once

#include "bpf/code.h"
#include "bpf/listing.h"
#include "bpf/target.bpf.h"

static __always_inline bool mapped_code(struct pt_regs *regs, long result)
{
	return !is_error(result) && argument3(regs) & PROT_EXEC &&
	       !(argument4(regs) & MAP_ANONYMOUS);
}

/* Lists the executable file mappings of the process that the loader names. */
SEC("iter/task_vma")
int list_code(struct bpf_iter__task_vma *ctx)
{
	struct task_struct *task = ctx->task;
	struct vm_area_struct *vma = ctx->vma;

	if (!task || !vma)
		return listing_end(ctx->meta);
	if (task->flags & PF_EXITING || !(vma->vm_flags & VM_EXEC) || !vma->vm_file)
		return 0;

	struct traced_thread *thread = thread_of(task);
	struct code_mapping code = {
		.start = vma->vm_start,
		.end = vma->vm_end,
		.first_page = vma->vm_pgoff,
		.inode = (__u64)BPF_CORE_READ(vma, vm_file, f_inode),
	};

	if (!thread)
		return 0;
	code.key = thread->identity >> 32;
	code.tid = thread->journal.record.tid;
	bpf_seq_write(ctx->meta->seq, &code, sizeof(code));
	return 0;
}
