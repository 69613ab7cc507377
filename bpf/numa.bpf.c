/* The numa source: threads' affinities and policies, their open devices, and migrations. */
#include "bpf/listing.h"
#include "bpf/numa_migration.bpf.h"
#include "bpf/numa_policy.bpf.h"

#define MAX_DESCRIPTORS 16384
#define MAX_DEVICES 512 /* their records must fit in the iterator's buffer */
#define MEMORY_MAJOR 1	/* /dev/null and its kin */

const volatile bool follows_moves;

struct descriptors {
	struct seq_file *output;
	struct file **files;
	struct device_record record;
	__u32 latest, found;
};

static long next_descriptor(__u32 fd, struct descriptors *scan)
{
	struct file *file = (struct file *)read_word(scan->files + fd);

	if (!file)
		return 0;

	struct inode *inode = BPF_CORE_READ(file, f_inode);

	if ((BPF_CORE_READ(inode, i_mode) & MODE_TYPE) != MODE_CHAR)
		return 0;

	__u32 number = BPF_CORE_READ(inode, i_rdev);

	scan->record.major = number >> KERNEL_MINOR_BITS;
	scan->record.minor = number & ((1U << KERNEL_MINOR_BITS) - 1);
	if (number == scan->latest || scan->record.major == MEMORY_MAJOR)
		return 0;
	scan->latest = number;
	bpf_seq_write(scan->output, &scan->record, sizeof(scan->record));
	return ++scan->found >= MAX_DEVICES;
}

/* Writes each thread that has changed. */
SEC("iter/task")
int list_threads(struct bpf_iter__task *ctx)
{
	struct task_struct *task = ctx->task;
	struct traced_thread *thread = task ? thread_of(task) : NULL;
	struct traced_process *process = thread ? process_at(thread->identity) : NULL;

	if (!process || task->flags & PF_EXITING)
		return 0;
	if (follows_moves)
		owner_note(task, thread);
	if (!process->has_row)
		return 0;

	struct numa_state *state = numa_of(thread);
	struct thread_record record = { 0 };
	__u64 digest = thread_read(&record, task, thread);
	__u32 unlisted = state->unlisted;
	bool changed = digest != state->digest;

	state->changes = 0;
	record.unlisted = unlisted - !changed;
	/* An exit drops the policy. Where the buffer is full, the kernel runs this again. */
	if ((!changed && !unlisted) || BPF_CORE_READ(task, flags) & PF_EXITING ||
	    bpf_seq_write(ctx->meta->seq, &record, sizeof(record)))
		return 0;
	state->digest = digest;
	__sync_fetch_and_sub(&state->unlisted, unlisted);
	return 0;
}

/* Writes the character devices that each process has open. */
SEC("iter/task")
int list_devices(struct bpf_iter__task *ctx)
{
	struct task_struct *task = ctx->task;

	/* The main thread speaks for all, unless it has left them. */
	if (!task || (task->pid != task->tgid && BPF_CORE_READ(task, group_leader, files)))
		return 0;

	struct traced_thread *thread = thread_of(task);
	struct traced_process *process = thread ? process_at(thread->identity) : NULL;

	if (!process || !process->has_row)
		return 0;

	struct fdtable *table = BPF_CORE_READ(task, files, fdt);
	__u32 count = BPF_CORE_READ(table, max_fds);
	struct descriptors scan = { .output = ctx->meta->seq, .files = BPF_CORE_READ(table, fd) };

	record_fill(&scan.record.record, RECORD_DEVICE, thread);
	bpf_loop(count < MAX_DESCRIPTORS ? count : MAX_DESCRIPTORS, next_descriptor, &scan, 0);
	return 0;
}

/* Writes one process's mappings that have a policy. */
SEC("iter/task_vma")
int list_ranges(struct bpf_iter__task_vma *ctx)
{
	struct vm_area_struct *vma = ctx->vma;
	struct task_struct *task = ctx->task;

	if (!vma || !task)
		return listing_end(ctx->meta);
	if (!bpf_core_field_exists(vma->vm_policy))
		return 0;

	const struct mempolicy *policy = BPF_CORE_READ(vma, vm_policy);
	struct traced_thread *thread = thread_of(task);
	struct range_record record = {
		.start = vma->vm_start,
		.length = vma->vm_end - vma->vm_start,
		.node_bits = 64 * POLICY_NODE_WORDS,
	};

	if (!policy || !thread)
		return 0;
	record_fill(&record.record, RECORD_RANGE_POLICY, thread);
	policy_read(&record.policy, policy);
	bpf_seq_write(ctx->meta->seq, &record, sizeof(record));
	return 0;
}

/* The tracker's hooks on these three were attached earlier, and so have run. */
SEC("tp_btf/sched_process_exit")
int BPF_PROG(on_thread_exit, struct task_struct *task)
{
	struct traced_thread *thread = thread_of(task);

	if (thread && is_recording() &&
	    (process_at(thread->identity) || !task->signal->live.counter))
		thread_report(task, thread, true);
	return 0;
}

SEC("tp_btf/sched_process_fork")
int BPF_PROG(move_fork, struct task_struct *parent, struct task_struct *child)
{
	struct traced_thread *thread = thread_of(child);

	if (thread)
		owner_note(child, thread);
	return 0;
}

SEC("tp_btf/sched_process_exec")
int BPF_PROG(move_exec, struct task_struct *task)
{
	struct traced_thread *thread = thread_of(task);

	if (thread)
		owner_note(task, thread);
	return 0;
}

static __always_inline int task_changed(struct task_struct *task)
{
	struct traced_thread *thread = thread_of(task);

	if (thread)
		thread_changed(task, thread);
	return 0;
}

/* The loader takes this where the compiler has kept its function, and else the next. */
SEC("fexit/__sched_setaffinity")
int BPF_PROG(fentry_affinity, struct task_struct *task)
{
	return task_changed(task);
}

SEC("fexit/" SYSCALL(sched_setaffinity))
int fentry_own_affinity(void *ctx)
{
	return task_changed(bpf_get_current_task_btf());
}

SEC("fexit/" SYSCALL(set_mempolicy))
int fentry_set_mempolicy(void *ctx)
{
	return task_changed(bpf_get_current_task_btf());
}

SEC("fexit/" SYSCALL(mbind))
int BPF_PROG(fentry_mbind, struct pt_regs *regs, long result)
{
	struct traced_thread *thread = thread_of(bpf_get_current_task_btf());

	return thread && !result ? range_report(thread, regs) : 0;
}
