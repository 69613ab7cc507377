/* How a probe hit, with the values that were read at it, enters the journal. */
#pragma once

#include "bpf/calls.h"
#include "bpf/journal.bpf.h"

struct values {
	__u64 words[MAX_VALUES];
	__u32 count, known; /* a bit for each that could be read */
};

#define SAVED_POINTERS 4

struct calls_state {
	struct {
		__u64 stack, pointer;
	} saved[SAVED_POINTERS];     /* for the return of calls whose recipe has a result */
	__u64 on_cpu_ns, arrived_ns; /* kept once the thread has passed a step boundary */
	__u64 range_stack;	     /* where the latest hit opened a boundary range; else 0 */
	__u64 saw_other;	     /* any other hit has followed such a one */
};
_Static_assert(sizeof(struct calls_state) <= sizeof(((struct traced_thread *)0)->calls), "fits");

static __always_inline struct calls_state *calls_of(struct traced_thread *thread)
{
	return (struct calls_state *)thread->calls;
}

/* `hit->flags` holds the action. */
__verified_once int hit_record(struct traced_thread *thread, struct journal_entry *hit,
			       const struct values *values)
{
	if (!thread || !hit || !values)
		return 0;
	/* Before the gaps are read, so that this hit knows of one which the flush leaves. */
	journal_make_room(thread, 1 + (values->count + VALUES_AN_ENTRY - 1) / VALUES_AN_ENTRY);
	hit->flags = HIT_FLAGS(hit->flags, thread->journal.gaps);
	hit->count = 1;
	journal_write(thread, hit);
#define WRITE_VALUES(first)          \
	if (values->count > (first)) \
	journal_write_values(thread, values->words + (first), values->known >> (first))
	WRITE_VALUES(0);
	WRITE_VALUES(3);
	WRITE_VALUES(6);
	WRITE_VALUES(9);
	WRITE_VALUES(12);
	WRITE_VALUES(15);
	journal_publish(thread, 1);
	return 0;
}
