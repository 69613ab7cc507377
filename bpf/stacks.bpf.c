/* The stacks source. Others take the stacks; this dates and lists the code that they lead through.
 */
#include "bpf/code_list.bpf.h"
#include "bpf/stack.h"

#include <bpf/bpf_tracing.h>

__u64 ring_bytes_used;
struct code_change code_changes[CODE_CHANGES];

static __always_inline int mmap_returned(struct pt_regs *regs, long result)
{
	struct traced_thread *thread =
		mapped_code(regs, result) ? thread_of(bpf_get_current_task_btf()) : NULL;
	struct traced_process *process = thread ? process_at(thread->identity) : NULL;

	if (!process)
		return 0;

	__u32 tick = __sync_fetch_and_add(&process->code_clock, 1) + 1;

	code_changes[CODE_CHANGE_PLACE(process->key, tick)] =
		(struct code_change){ process->key, tick, result, result + argument2(regs) };
	return 0;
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

SEC("raw_tp")
int measure_ring(void *ctx)
{
	ring_bytes_used = bpf_ringbuf_query(&ss_ring, BPF_RB_AVAIL_DATA);
	return 0;
}
