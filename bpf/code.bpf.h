/* Tells user space of new code to probe. */
#pragma once

#include "bpf/calls.h"
#include "bpf/code_list.bpf.h"

#include <bpf/bpf_tracing.h>

static __always_inline int code_changed(__u64 address)
{
	struct traced_thread *thread = thread_of(bpf_get_current_task_btf());
	struct traced_process *process = thread ? process_at(thread->identity) : NULL;

	if (!process)
		return 0;

	struct code_record news = { .time_ns = bpf_ktime_get_ns(), .address = address };

	record_fill(&news.record, RECORD_CODE, thread);
	if (bpf_ringbuf_output(&ss_ring, &news, sizeof(news), BPF_RB_FORCE_WAKEUP))
		process->code_stale = ~0U;
	return 0;
}

static __always_inline int mmap_returned(struct pt_regs *regs, long result)
{
	return mapped_code(regs, result) ? code_changed(result) : 0;
}

SEC("fexit/" SYSCALL(mmap))
int BPF_PROG(fentry_mmap, struct pt_regs *regs, long result)
{
	return mmap_returned(regs, result);
}

SEC("tp_btf/sys_exit")
int BPF_PROG(tp_mmap_exit, struct pt_regs *regs, long result)
{
	return syscall_number(regs) == __NR_mmap ? mmap_returned(regs, result) : 0;
}

/* A process's probes hang on one of its threads, the main one while that lives. */
SEC("tp_btf/sched_process_exit")
int BPF_PROG(on_thread_exit, struct task_struct *task)
{
	struct signal_struct *signal = task->signal;

	if (signal->flags & SIGNAL_GROUP_EXIT || signal->group_exec_task || !signal->live.counter)
		return 0;
	return task->group_leader->flags & PF_EXITING ? code_changed(0) : 0;
}
