/* Takes the stacks of sleeping threads that have none, from outside and without waking them. */
#include "bpf/cpu_state.bpf.h"

#define RWSEM_WRITER_OR_WAITERS 0x3

/* It needs these two, from Linux 6.2. */
const volatile bool with_python;
extern struct task_struct *bpf_task_from_pid(__s32 pid) __ksym __weak;
extern void bpf_task_release(struct task_struct *task) __ksym __weak;

/* The thread in hand. No global function can be passed its task, and only one iterator runs. */
static __s32 sleeper_pid;
static __u64 sleeper_thread_pointer;

static __always_inline long read_sleeper(void *to, __u32 size, const void *from)
{
	struct task_struct *task = with_python ? bpf_task_from_pid(sleeper_pid) : NULL;

	if (!task)
		return bpf_probe_read_kernel(to, size, NULL); /* fails, and clears the buffer */

	long error = bpf_copy_from_user_task(to, size, from, task, 0);

	bpf_task_release(task);
	return error;
}

/* The walk of Python's frames knows its thread only through these two. */
#pragma push_macro("thread_pointer")
#undef thread_pointer
#define thread_pointer(task) ((void)(task), sleeper_thread_pointer)
#define bpf_probe_read_user read_sleeper
#include "bpf/stack_python.bpf.h"
#undef bpf_probe_read_user
#pragma pop_macro("thread_pointer")

#include "bpf/stack.bpf.h"

/* Reading takes the address space's lock, which a hung job may never give back. */
static __always_inline bool is_readable(struct task_struct *task, struct traced_thread *thread)
{
	struct traced_process *process = process_at(thread->identity);

	return process && process->mm == (__u64)task->mm && !(task->flags & PF_EXITING) &&
	       !(task->mm->mmap_lock.count.counter & RWSEM_WRITER_OR_WAITERS);
}

SEC("iter.s/task")
int take_stacks(struct bpf_iter__task *ctx)
{
	struct stack_control *control = stack_control_get();
	struct task_struct *task = ctx->task;

	if (!task || !control)
		return 0;

	struct traced_thread *thread = thread_of(task);

	if (!thread)
		return 0;

	struct cpu_state *own = cpu_of(thread);
	__u64 sleep = READ_ONCE(own->sleep);
	__u32 python_count = 0;

	if (!lacks_a_stack(own) || !is_readable(task, thread) ||
	    !stack_is_allowed(control, STACK_FOR_BLOCKED, false))
		return 0;
	sleeper_pid = task->pid;
	sleeper_thread_pointer = thread_pointer(task);
	if (with_python)
		python_fingerprint(thread, &python_count);

	__u32 ticket = stack_copy_of(task, false, thread, 0, python_count);

	/* If it has woken meanwhile the copy may be torn, and its next sleep has another count. */
	if (ticket && is_asleep(READ_ONCE(own->since)))
		__sync_val_compare_and_swap(&own->sleep, sleep, sleep >> 32 << 32 | ticket);
	return 0;
}
