/*
 * The per-thread journal, through which frequent events reach the ring in batches.
 *
 * Only the thread itself writes its journal, so an event takes no lock and no shared cache line.
 * The sweep reports what has gathered so far without disturbing it, and notes in `claim` how much
 * that was. The thread exchanges that word when it flushes, so each event is reported or counted
 * as lost exactly once.
 */
#pragma once

#include "bpf/target.bpf.h"

#define CLAIM_CLOSED 0xffffffffULL
#define JOURNAL_MAX_TOTAL (1U << 30)

static __always_inline void journal_reset(struct traced_thread *thread, __u64 claim)
{
	thread->journal.used = 0;
	thread->journal.total = 0;
	__sync_lock_test_and_set(&thread->claim, (claim | CLAIM_CLOSED) + 1);
}

struct unsent {
	const struct journal *journal;
	__s64 skip;
};

static long lose_entry(__u64 index, struct unsent *unsent)
{
	opaque(index);
	if (index >= JOURNAL_ENTRIES)
		return 1;

	const struct journal_entry *entry = &unsent->journal->entries[index];
	__s64 news = entry->count - unsent->skip;
	__s64 is_news = ~(news >> 63); /* a mask: branches multiply the verifier's work */

	/* UNIT_VALUES lies past the counters. */
	lose(entry->unit, CAUSE_RING_FULL, news & is_news);
	unsent->skip = -news & ~is_news;
	return 0;
}

__verified_once int journal_flush(struct traced_thread *thread)
{
	if (!thread)
		return 0;

	struct journal *journal = &thread->journal;
	__u64 used = journal->used;

	if (!used || used > JOURNAL_ENTRIES)
		return 0;

	__u64 claim = __sync_lock_test_and_set(&thread->claim, CLAIM_CLOSED);
	__u64 size =
		__builtin_offsetof(struct journal, entries) + used * sizeof(struct journal_entry);
	__u32 skip = claim;

	journal->skip = skip;
	if (skip < journal->total && bpf_ringbuf_output(&ss_ring, journal, size, ring_wakeup())) {
		journal->gaps++;
		bpf_loop(used, lose_entry, &(struct unsent){ journal, skip }, 0);
	}
	journal_reset(thread, claim);
	return 0;
}

/* The entry that journal_extend() would add to, or NULL. */
static __always_inline struct journal_entry *journal_last(struct traced_thread *thread)
{
	__u64 last = thread->journal.used - 1;

	if (last >= JOURNAL_ENTRIES || thread->journal.total > JOURNAL_MAX_TOTAL)
		return NULL;

	struct journal_entry *entry = &thread->journal.entries[last];

	opaque(entry); /* or the compiler works it out anew for each field */
	return entry;
}

static __always_inline void journal_extend(struct traced_thread *thread, struct journal_entry *last,
					   __u32 count)
{
	last->count += count;
	order_memory(&thread->unused);
	thread->journal.total += count;
}

static __always_inline void journal_make_room(struct traced_thread *thread, __u32 entries)
{
	if (thread->journal.used + entries > JOURNAL_ENTRIES ||
	    thread->journal.total > JOURNAL_MAX_TOTAL)
		journal_flush(thread);
}

/* No sweep sees what is written until it is published. */
static __always_inline void journal_write(struct traced_thread *thread,
					  const struct journal_entry *entry)
{
	__u64 used = READ_ONCE(thread->journal.used);

	if (used >= JOURNAL_ENTRIES)
		return;
	thread->journal.entries[used] = *entry;
	thread->journal.used = used + 1;
}

static __always_inline void journal_write_values(struct traced_thread *thread, const __u64 *words,
						 __u32 known)
{
	__u64 used = READ_ONCE(thread->journal.used);

	if (used >= JOURNAL_ENTRIES)
		return;
	*(struct journal_values *)&thread->journal.entries[used] = (struct journal_values){
		UNIT_VALUES, known & 7, 0, { words[0], words[1], words[2] }
	};
	thread->journal.used = used + 1;
}

static __always_inline void journal_publish(struct traced_thread *thread, __u32 count)
{
	order_memory(&thread->unused);
	thread->journal.total += count;
}

static __always_inline void journal_append(struct traced_thread *thread,
					   const struct journal_entry *entry)
{
	journal_make_room(thread, 1);
	journal_write(thread, entry);
	journal_publish(thread, entry->count);
}

/* Reports another thread's news. Returns false where it has to be tried again. */
static __always_inline bool journal_sweep(struct traced_thread *thread)
{
	__u64 claim = READ_ONCE(thread->claim);

	order_memory(&thread->unused);

	__u32 total = READ_ONCE(thread->journal.total);

	if ((__u32)claim >= total)
		return true;

	struct journal *copy = bpf_ringbuf_reserve(&ss_ring, sizeof(*copy), 0);

	if (!copy)
		return false;
	order_memory(&thread->unused);
	bpf_probe_read_kernel(copy, sizeof(*copy), &thread->journal);
	copy->skip = claim;
	copy->total = total;
	/* A failure means that the thread has flushed meanwhile, and so reported these itself. */
	if (__sync_val_compare_and_swap(&thread->claim, claim, (claim & ~CLAIM_CLOSED) | total) ==
	    claim)
		bpf_ringbuf_submit(copy, BPF_RB_NO_WAKEUP);
	else
		bpf_ringbuf_discard(copy, BPF_RB_NO_WAKEUP);
	return true;
}
