/* A process's page faults, summed as getrusage() does, so that counting them needs no probe. */
#pragma once

#include "bpf/kernel.bpf.h"

#define MAX_THREADS (1 << 18)

struct fault_sum {
	struct list_head *head, *node;
	__u64 faults;
};

static long add_thread_faults(__u32 index, struct fault_sum *sum)
{
	sum->node = (struct list_head *)read_word(sum->node);
	if (!sum->node || sum->node == sum->head)
		return 1;

	struct task_struct *thread = owner_of(sum->node, struct task_struct, thread_node);

	sum->faults += BPF_CORE_READ(thread, min_flt) + BPF_CORE_READ(thread, maj_flt);
	return 0;
}

/* Returns false if an exiting thread has moved its count to the process meanwhile. */
static __always_inline bool sum_faults(struct signal_struct *signal, struct fault_sum *sum)
{
	void *lock = (char *)signal + field_offset(struct signal_struct, stats_lock);
	__u32 sequence = read_word(lock);

	sum->head = (void *)((char *)signal + field_offset(struct signal_struct, thread_head));
	sum->node = sum->head;
	sum->faults = BPF_CORE_READ(signal, min_flt) + BPF_CORE_READ(signal, maj_flt);
	bpf_loop(MAX_THREADS, add_thread_faults, sum, 0);
	return !(sequence & 1) && sequence == (__u32)read_word(lock);
}

__verified_once __u64 faults_of_signal(__u64 address)
{
	struct signal_struct *signal = (struct signal_struct *)address;
	struct fault_sum sum = { 0 };

	/* No loop: Linux 6.1 rejects the one that the compiler makes of this. */
	if (sum_faults(signal, &sum))
		return sum.faults;
	if (!sum_faults(signal, &sum))
		sum_faults(signal, &sum);
	return sum.faults;
}

static __always_inline __u64 process_faults(struct task_struct *task)
{
	return faults_of_signal((__u64)BPF_CORE_READ(task, signal));
}
