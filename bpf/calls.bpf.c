/* The one program behind every uprobe, and the hooks that tell user space of new code to probe. */
#include "bpf/calls_step.bpf.h"
#include "bpf/code.h"
#include "bpf/journal.bpf.h"

#include <bpf/bpf_tracing.h>

struct return_site {
	__u64 address;
	__u32 key, probe;
};

/* Those that user space has been told of. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 4096);
	__type(key, struct return_site);
	__type(value, bool);
} return_sites SEC(".maps");

static __always_inline void count_launch(struct traced_thread *thread, __u16 probe)
{
	struct traced_process *process = process_for(thread, UNIT_LAUNCHES, 1);

	if (!process)
		return;

	struct journal_entry *last = journal_last(thread);
	struct journal_entry launch = {
		.unit = UNIT_LAUNCHES,
		.count = 1,
		.epoch = process->epoch,
		.small = probe,
	};

	if (last && last->unit == UNIT_LAUNCHES && last->small == probe &&
	    last->epoch == launch.epoch)
		journal_extend(thread, last, 1);
	else
		journal_append(thread, &launch);
}

static __always_inline void report_return_site(struct traced_thread *thread, __u16 probe,
					       __u64 address)
{
	struct return_site site = { address, thread->identity >> 32, probe };
	struct return_site_record news = { .address = address, .probe = probe };
	bool yes = true;

	if (bpf_map_lookup_elem(&return_sites, &site))
		return;
	record_fill(&news.record, RECORD_RETURN_SITE, thread);
	if (!bpf_ringbuf_output(&ss_ring, &news, sizeof(news), BPF_RB_FORCE_WAKEUP))
		bpf_map_update_elem(&return_sites, &site, &yes, BPF_ANY);
}

static __always_inline void record_hit(struct pt_regs *regs, struct traced_thread *thread,
				       union cookie cookie)
{
	enum unit unit = cookie.action == ACTION_ENTER ? UNIT_RANGE_CALLS : UNIT_TIMINGS;
	struct traced_process *process = process_for(thread, unit, 1);
	__u64 stack = stack_pointer(regs) + 8ULL * cookie.stack_words;
	__u64 return_address;

	if (!process)
		return;
	if (cookie.action == ACTION_RETURN_SITE) {
		stack -= 8;
		return_address = instruction_pointer(regs);
	} else {
		bpf_probe_read_user(&return_address, sizeof(return_address), (void *)stack);
	}
	if (cookie.action == ACTION_LEAVE)
		report_return_site(thread, cookie.probe, return_address);

	/* Flushed first, so that this hit knows of a gap which the flush leaves. */
	if (thread->journal.used >= JOURNAL_ENTRIES)
		journal_flush(thread);

	struct journal_entry hit = {
		.unit = unit,
		.flags = HIT_FLAGS(cookie.action, thread->journal.gaps),
		.count = 1,
		.epoch = process->epoch,
		.small = HIT_SMALL(cookie.probe, return_address),
		.first = stack,
		.second = bpf_ktime_get_ns(),
	};

	journal_append(thread, &hit);
}

static __always_inline int probe_hit(struct pt_regs *ctx)
{
	struct traced_thread *thread = thread_of(bpf_get_current_task_btf());

	if (!thread)
		return 0;

	union cookie cookie = { .word = bpf_get_attach_cookie(ctx) };

	/* A probe outlives exec for a moment, while the new image may have its own already. */
	if (cookie.key && cookie.key != thread->identity >> 32)
		return 0;
	if (cookie.action == ACTION_STEP || cookie.action == ACTION_TIMED_STEP)
		step_boundary(thread, cookie.probe);
	if (cookie.action == ACTION_LAUNCH)
		count_launch(thread, cookie.probe);
	else if (cookie.action != ACTION_STEP)
		record_hit(ctx, thread, cookie);
	return 0;
}

SEC("uprobe")
int on_probe(struct pt_regs *ctx)
{
	return probe_hit(ctx);
}

/* The loader makes this one a program for multi-uprobe links, where the kernel has them. */
SEC("uprobe")
int on_multi_probe(struct pt_regs *ctx)
{
	return probe_hit(ctx);
}

static __always_inline int code_changed(void)
{
	struct traced_thread *thread = thread_of(bpf_get_current_task_btf());
	struct traced_process *process = thread ? process_at(thread->identity) : NULL;

	if (!process)
		return 0;

	struct code_record news = { .time_ns = bpf_ktime_get_ns() };

	record_fill(&news.record, RECORD_CODE, thread);
	if (bpf_ringbuf_output(&ss_ring, &news, sizeof(news), BPF_RB_FORCE_WAKEUP))
		process->code_stale = 1;
	return 0;
}

static __always_inline int mmap_returned(struct pt_regs *regs, long result)
{
	if (is_error(result) || !(argument3(regs) & PROT_EXEC) || argument4(regs) & MAP_ANONYMOUS)
		return 0;
	return code_changed();
}

SEC("fexit/" SYSCALL(mmap))
int BPF_PROG(fentry_mmap, struct pt_regs *regs, long result)
{
	return mmap_returned(regs, result);
}

SEC("tp_btf/sys_exit")
int BPF_PROG(tp_syscall_exit, struct pt_regs *regs, long result)
{
	return syscall_number(regs) == __NR_mmap ? mmap_returned(regs, result) : 0;
}

/* A process's probes hang on one of its threads, the main one while that lives. */
SEC("tp_btf/sched_process_exit")
int BPF_PROG(on_thread_exit, struct task_struct *task)
{
	return task->group_leader->flags & PF_EXITING && task->signal->live.counter ? code_changed()
										    : 0;
}

/* Lists the executable file mappings of the process that the loader names. */
SEC("iter/task_vma")
int list_code(struct bpf_iter__task_vma *ctx)
{
	struct task_struct *task = ctx->task;
	struct vm_area_struct *vma = ctx->vma;

	if (!task || !vma || task->flags & PF_EXITING || !(vma->vm_flags & VM_EXEC) ||
	    !vma->vm_file)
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
