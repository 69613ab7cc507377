/*
 * What the cpu source keeps for a thread, and how its entries reach the ring.
 *
 * They cannot go through the thread's journal: a timer or a context switch may come in the middle
 * of another program's write to it.
 */
#pragma once

#include "bpf/cpu.h"
#include "bpf/journal.bpf.h"
#include "bpf/stack.h"

#define TASK_UNINTERRUPTIBLE 0x0002
#define TASK_NOLOAD 0x0400

/* Values of `since` that are no time. */
#define NEVER_SEEN 0
#define AWAKE 2
#define WAS_CUT 1ULL /* the lowest bit of one that is */

/* Above the ticket in `sleep`. The count lets a sweep tell that the sleep is still the same. */
#define SLEEP_IS_DEEP (1ULL << 32)
#define SLEEP_COUNT_SHIFT 33

struct held_stack {
	__u32 ticket, key;
	__u64 taken_ns;
};

struct cpu_state {
	/* The start of the sleep's unreported part. Whoever exchanges it reports that part. */
	__u64 since;
	__u64 sleep;		   /* written before `since` */
	struct held_stack held[2]; /* of the latest samples in user space and in the kernel */
};
_Static_assert(sizeof(struct cpu_state) <= sizeof(((struct traced_thread *)0)->cpu), "fits");

static __always_inline struct cpu_state *cpu_of(struct traced_thread *thread)
{
	return (struct cpu_state *)thread->cpu;
}

static __always_inline bool is_asleep(__u64 since)
{
	return since > AWAKE;
}

static __always_inline bool lacks_a_stack(const struct cpu_state *own)
{
	return is_asleep(own->since) && (!(__u32)own->sleep || own->sleep & STACK_ESTIMATED);
}

/* As for the load average, the kernel's own idle waits do not count. */
static __always_inline __u64 sleep_depth(__u32 state)
{
	return (state & (TASK_UNINTERRUPTIBLE | TASK_NOLOAD)) == TASK_UNINTERRUPTIBLE
		       ? SLEEP_IS_DEEP
		       : 0;
}

/* A journal of one entry. */
struct lone_entry {
	struct record record;
	__u32 skip, total, used, gaps;
	struct journal_entry entry;
};
_Static_assert(__builtin_offsetof(struct lone_entry, entry) ==
		       __builtin_offsetof(struct journal, entries),
	       "they are read alike");

static __always_inline struct lone_entry *lone_reserve(const struct traced_thread *thread,
						       const struct journal_entry *entry)
{
	struct lone_entry *lone = bpf_ringbuf_reserve(&ss_ring, sizeof(*lone), 0);

	if (lone)
		*lone = (struct lone_entry){ thread->journal.record, 0, 1, 1, 0, *entry };
	return lone;
}

static __always_inline void lone_send(const struct traced_thread *thread,
				      const struct journal_entry *entry)
{
	struct lone_entry *lone = lone_reserve(thread, entry);

	if (lone)
		bpf_ringbuf_submit(lone, ring_wakeup());
	else
		lose(entry->unit, CAUSE_RING_FULL, 1);
}
