/*
 * Reads a thread's affinity and memory policy, and reports their changes. The memory source's
 * hook on system calls uses this too, which spares every call a second hook.
 */
#pragma once

#include "bpf/numa.h"
#include "bpf/target.bpf.h"

#include <linux/mempolicy.h>

#define CHANGES_A_SWEEP 16

struct numa_state {
	__u64 digest; /* of its latest record */
	__u32 changes, unlisted;
};
_Static_assert(sizeof(struct numa_state) <= sizeof(((struct traced_thread *)0)->numa), "fits");

static __always_inline struct numa_state *numa_of(struct traced_thread *thread)
{
	return (struct numa_state *)thread->numa;
}

/* The size of the kernel's masks depends on its configuration. */
#define read_mask(to, from)                                                                      \
	bpf_probe_read_kernel(to,                                                                \
			      bpf_core_field_size(from) < sizeof(to) ? bpf_core_field_size(from) \
								     : sizeof(to),               \
			      &(from))

static __always_inline void policy_read(struct memory_policy *to, const struct mempolicy *from)
{
	to->mode = BPF_CORE_READ(from, mode);
	to->flags = BPF_CORE_READ(from, flags) & MPOL_MODE_FLAGS;
	/* The kernel leaves this policy's nodes as the allocator had them. */
	if (to->mode != MPOL_LOCAL)
		read_mask(to->nodes, from->nodes);
}

/* Fills in a zeroed record, and returns its digest. */
static __always_inline __u64 thread_read(struct thread_record *to, struct task_struct *task,
					 const struct traced_thread *thread)
{
	struct thread_settings *settings = &to->settings;
	const __u64 *words = (const __u64 *)settings;
	__u64 digest = thread->identity;

	record_fill(&to->record, RECORD_THREAD, thread);
	to->time_ns = bpf_ktime_get_ns();
	BPF_CORE_READ_STR_INTO(&settings->name, task, comm);
	read_mask(settings->cpus, task->cpus_mask);
	if (bpf_core_field_exists(task->mems_allowed))
		read_mask(settings->allowed_nodes, task->mems_allowed);
	if (bpf_core_field_exists(task->mempolicy)) {
		const struct mempolicy *policy = BPF_CORE_READ(task, mempolicy);

		if (policy)
			policy_read(&settings->policy, policy);
	}
	for (__u32 i = 0; i < sizeof(*settings) / sizeof(*words); i++) {
		digest = (digest ^ words[i]) * 0x9e3779b97f4a7c15ULL;
		digest ^= digest >> 32;
	}
	return digest;
}

/* A thread's `last` report is never held back. */
static __noinline int thread_report(struct task_struct *task, struct traced_thread *thread,
				    bool last)
{
	struct numa_state *state = numa_of(thread);
	struct thread_record record = { 0 };
	__u64 digest = thread_read(&record, task, thread);
	bool changed = digest != state->digest;

	if (!changed && !(last && state->unlisted))
		return 0;
	state->digest = digest;
	if (!last && state->changes++ >= CHANGES_A_SWEEP) {
		__sync_fetch_and_add(&state->unlisted, 1);
		return 0;
	}
	/* Without a change, this is the row of the latest one that was held back. */
	record.unlisted = __sync_lock_test_and_set(&state->unlisted, 0);
	if (!changed && record.unlisted)
		record.unlisted--;
	if (!bpf_ringbuf_output(&ss_ring, &record, sizeof(record), ring_wakeup()))
		return 0;
	if (last)
		lose(UNIT_POLICY_CHANGES, CAUSE_RING_FULL, record.unlisted + 1);
	else
		__sync_fetch_and_add(&state->unlisted, record.unlisted + 1);
	return 0;
}

static __always_inline void thread_changed(struct task_struct *task, struct traced_thread *thread)
{
	if (is_recording() && process_at(thread->identity))
		thread_report(task, thread, false);
}

/* After a call of mbind() that succeeded. */
static __noinline int range_report(struct traced_thread *thread, struct pt_regs *regs)
{
	__u32 mode = argument3(regs);
	__u64 mask = argument4(regs), bits = argument5(regs);
	struct range_record record = {
		.start = argument1(regs),
		.length = argument2(regs),
		.calls = 1,
		/* The kernel reads one bit fewer than it is told. */
		.node_bits = mask && bits ? bits - 1 : 0,
		.policy = { .mode = mode & ~MPOL_MODE_FLAGS, .flags = mode & MPOL_MODE_FLAGS },
	};

	if (!is_recording() || !process_at(thread->identity))
		return 0;
	record_fill(&record.record, RECORD_RANGE_POLICY, thread);
	for (__u64 i = 0; i < POLICY_NODE_WORDS; i++)
		if (64 * i < record.node_bits)
			bpf_probe_read_user(&record.policy.nodes[i], 8, (const __u64 *)mask + i);
	if (bpf_ringbuf_output(&ss_ring, &record, sizeof(record), ring_wakeup()))
		lose(UNIT_POLICY_CHANGES, CAUSE_RING_FULL, 1);
	return 0;
}

/* At the exit of any system call. */
static __always_inline void policy_call_exit(struct task_struct *task, struct traced_thread *thread,
					     struct pt_regs *regs, long result)
{
	long number = syscall_number(regs);

	if (number != __NR_set_mempolicy && number != __NR_sched_setaffinity &&
	    number != __NR_mbind)
		return;

	struct control *control = control_get();

	if (result || !control || !control->reports_policies || in_32bit_syscall(task))
		return;
	if (number != __NR_mbind)
		thread_changed(task, thread);
	else
		range_report(thread, regs);
}
