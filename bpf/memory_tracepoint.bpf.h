/*
 * First touch by tracepoints. The page allocator's tracepoint fires before a page has a use, and
 * also for the loser of a race, so the page stays a candidate until the thread's next fault,
 * allocation, system call or exit, or the next sweep. By then the page says whose it is.
 */
#pragma once

#include "bpf/memory_locate.bpf.h"

#include <bpf/bpf_tracing.h>

enum verdict {
	VERDICT_TOUCH,
	VERDICT_OTHER,
	VERDICT_UNUSED, /* not in use: not yet, or no longer */
};

/* Candidates that a sweep could not report for want of room. */
__u32 candidates_left;

struct page_head {
	__u64 flags, mapping, index;
};

static __always_inline struct page_head page_head_read(__u64 address)
{
	const char *page = (const char *)address;
	__u32 mapping = field_offset(struct folio, mapping);
	__u32 index = field_offset(struct folio, index);
	__u64 words[5]; /* from the flags to the index */

	if (can_load_words())
		return (struct page_head){ load_word(page), load_word(page + mapping),
					   load_word(page + index) };
	bpf_probe_read_kernel(words, sizeof(words), page);
	return (struct page_head){ words[0], *(__u64 *)((char *)words + mapping),
				   *(__u64 *)((char *)words + index) };
}

/* On VERDICT_TOUCH, completes the candidate's entry. */
static __noinline enum verdict examine(struct task_struct *task, struct candidate *candidate,
				       const struct traced_process *process, struct located *cache)
{
	struct journal_entry *touch = &candidate->entry;
	struct page_head head = page_head_read(candidate->page);
	__u64 mapping = head.mapping, index = head.index;
	bool anonymous = mapping & MAPPING_ANON;
	bool major = (__u32)task->maj_flt != candidate->major_faults;

	if (!mapping || !(head.flags & page_flag(PG_swapbacked)))
		return VERDICT_UNUSED;
	if (anonymous && fault_count(task) == candidate->faults)
		return VERDICT_UNUSED;

	/* Most anonymous pages have their address as their index. */
	if (!anonymous || major || !touch->first || index != touch->first >> page_shift) {
		struct wanted wanted = { mapping, index, 1, touch->first };
		bool mapped = process && locate(process, &wanted, cache);
		__u64 address = mapped ? address_of(cache, index) : 0;
		bool is_elsewhere = touch->first ? address != touch->first : anonymous && !mapped;
		bool is_for_new_image = is_elsewhere && !touch->first && is_in_exec(task);

		if (process && is_elsewhere && !is_for_new_image)
			return VERDICT_UNUSED;
		/* A major fault is a swap-in, unless it read the file page of which this is a copy.
		 */
		if (major && !is_for_new_image && !(anonymous && mapped && cache->has_file))
			return VERDICT_OTHER;
		if (anonymous && mapped && cache->has_file && !cache->writable)
			return VERDICT_OTHER;
		touch->first = mapped && cache->ambiguous && !touch->first ? 0 : address;
	}
	touch->flags |= TOUCH_SHAPE(anonymous ? BACKING_ANON : BACKING_SHMEM, 0);
	return VERDICT_TOUCH;
}

/* x86 keeps -ENOSYS as the result of a call that is under way. */
static __always_inline bool has_failed_to_exec(struct task_struct *task)
{
	long result = return_value((struct pt_regs *)bpf_task_pt_regs(task));

	return is_error(result) && result != -ENOSYS && is_in_exec(task);
}

/*
 * The page of a finished fault is out of use if the fault lost a race, or if the page has been
 * unmapped or moved since. The latter needs a call that ticks the layout clock, an exit, or an exec
 * that fails and frees its arguments.
 */
static __always_inline bool was_touch(struct task_struct *task, struct candidate *candidate,
				      const struct traced_process *process)
{
	if ((__u32)task->maj_flt != candidate->major_faults ||
	    fault_count(task) == candidate->faults)
		return false;
	if (!candidate->entry.first)
		return has_failed_to_exec(task);
	if (!(task->flags & PF_EXITING) &&
	    (!process || TOUCH_CLOCK(process->layout) == TOUCH_CLOCK(candidate->entry.second)))
		return false;
	candidate->entry.flags |= TOUCH_SHAPE(BACKING_OF_REGION, 0);
	return true;
}

/* Decides on a candidate of the current thread. With `patient`, one that may yet be used stays. */
__verified_once int settle(struct traced_thread *thread, struct candidate *slot, bool patient)
{
	if (!thread || !slot)
		return 0;

	struct task_struct *task = bpf_get_current_task_btf();
	struct traced_process *process = process_at(thread->identity);
	struct candidate candidate = *slot;

	if (!candidate.page)
		return 0;

	enum verdict verdict = examine(task, &candidate, process, &memory_of(thread)->located);

	if (verdict == VERDICT_UNUSED && patient && fault_count(task) == candidate.faults)
		return 0;
	if (!__sync_lock_test_and_set(&slot->page, 0) || verdict == VERDICT_OTHER)
		return 0;
	if (verdict == VERDICT_UNUSED && !was_touch(task, &candidate, process))
		return 0;
	if ((__u32)thread->identity == NO_SLOT)
		lose(UNIT_FIRST_TOUCH, CAUSE_PROCESS_TABLE_FULL, candidate.entry.count);
	else
		touch_record(thread, &candidate.entry);
	return 0;
}

static __always_inline void settle_all(struct traced_thread *thread, bool patient)
{
	struct memory_state *state = memory_of(thread);

	if (state->earlier.page)
		settle(thread, &state->earlier, patient);
	if (state->latest.page)
		settle(thread, &state->latest, patient);
}

/* What settle() does with the usual candidate, without a call. Returns false for any other. */
static __always_inline bool settle_plain(struct task_struct *task, struct traced_thread *thread)
{
	struct memory_state *state = memory_of(thread);
	struct candidate *slot = &state->latest;
	__u64 page = READ_ONCE(slot->page);

	if (!page || state->earlier.page || !slot->entry.first ||
	    (__u32)task->maj_flt != slot->major_faults || fault_count(task) == slot->faults ||
	    (__u32)thread->identity == NO_SLOT)
		return false;

	struct page_head head = page_head_read(page);

	if (!(head.mapping & MAPPING_ANON) || !(head.flags & page_flag(PG_swapbacked)) ||
	    head.index != slot->entry.first >> page_shift)
		return false;
	_Static_assert(!TOUCH_SHAPE(BACKING_ANON, 0), "the entry is complete");
	if (__sync_lock_test_and_set(&slot->page, 0))
		touch_record(thread, &slot->entry);
	return true;
}

/* x86 only. Elsewhere every address comes from locate(). */
SEC("tp_btf/page_fault_user")
int BPF_PROG(tp_fault, unsigned long address)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct traced_thread *thread = thread_of(task);

	if (!thread)
		return 0;
	if (!settle_plain(task, thread))
		settle_all(thread, false);
	fault_begin(task, memory_of(thread), address);
	return 0;
}

SEC("tp_btf/mm_page_alloc")
int tp_page_alloc(__u64 *ctx)
{
	/* Pinned pages are not movable, so this is the one flag that all user pages have. */
	if (!(ctx[2] & GFP_HIGHMEM))
		return 0;

	struct task_struct *task = bpf_get_current_task_btf();
	struct traced_thread *thread = thread_of(task);
	void *page = (void *)ctx[0];
	__u32 order = ctx[1] & 0x1f;

	if (!thread || !page)
		return 0;

	struct memory_state *state = memory_of(thread);
	struct traced_process *process = process_at(thread->identity);

	if (state->migrating || !is_recorded(process) || (order && is_collapsing(task)))
		return 0;
	if (!process && (__u32)thread->identity != NO_SLOT)
		return 0;

	/* A fault on a private file mapping allocates the copy before the page that it copies. */
	settle_all(thread, true);

	struct candidate *slot = &state->latest;

	/* One that waits for the file frees its copy, and is retried, often with that very page. */
	if (state->earlier.page == (__u64)page)
		state->earlier.page = 0;
	if (slot->page && slot->page != (__u64)page) {
		struct candidate waiting = *slot;

		waiting.page = 0;
		if (!state->earlier.page) {
			state->earlier = waiting;
			state->earlier.page = __sync_lock_test_and_set(&slot->page, 0);
		}
	}
	slot->page = 0;
	order_memory(&thread->unused);
	slot->faults = fault_count(task);
	slot->major_faults = task->maj_flt;
	touch_begin(&slot->entry, task, thread, process, page_flags(page));
	slot->entry.unit = UNIT_FIRST_TOUCH;
	slot->entry.count = 1U << order;
	slot->entry.flags |= TOUCH_SHAPE(0, order);
	slot->entry.first = round_down(fault_address(task, state), page_shift + order);
	touch_add_site(&slot->entry, task, thread, slot->entry.first >> page_shift);
	order_memory(&thread->unused);
	slot->page = (__u64)page;
	return 0;
}

static __always_inline void set_migrating(bool value)
{
	struct traced_thread *thread = thread_of(bpf_get_current_task_btf());

	if (!thread)
		return;

	struct traced_process *process = process_at(thread->identity);

	memory_of(thread)->migrating = value;
	if (value && process)
		__sync_fetch_and_add(&process->layout, 1);
}

/* The end is attached before the start, so that the flag is never left set. */
SEC("tp_btf/mm_migrate_pages")
int tp_migrate_end(void *ctx)
{
	set_migrating(false);
	return 0;
}

SEC("tp_btf/mm_migrate_pages_start")
int tp_migrate_start(void *ctx)
{
	set_migrating(true);
	return 0;
}

SEC("tp_btf/sched_process_exit")
int tp_exit(void *ctx)
{
	struct traced_thread *thread = thread_of(bpf_get_current_task_btf());

	if (thread) {
		settle_all(thread, false);
		journal_flush(thread);
	}
	return 0;
}

static __always_inline void sweep_candidate(struct task_struct *task, struct traced_thread *thread,
					    struct candidate *slot)
{
	struct traced_process *process = process_at(thread->identity);
	struct located cache = { 0 };
	struct candidate candidate;

	candidate.page = READ_ONCE(slot->page);
	if (!candidate.page || !process)
		return;
	order_memory(&thread->unused);
	candidate.faults = slot->faults;
	candidate.major_faults = slot->major_faults;
	candidate.entry = slot->entry;

	enum verdict verdict = examine(task, &candidate, process, &cache);

	if (verdict == VERDICT_OTHER ||
	    (verdict == VERDICT_UNUSED && !was_touch(task, &candidate, process)))
		return;

	struct journal *journal =
		bpf_ringbuf_reserve(&ss_ring, __builtin_offsetof(struct journal, entries[1]), 0);

	if (!journal) {
		candidates_left++;
		return;
	}
	journal->record = thread->journal.record;
	journal->skip = 0;
	journal->total = candidate.entry.count;
	journal->used = 1;
	journal->entries[0] = candidate.entry;
	if (__sync_val_compare_and_swap(&slot->page, candidate.page, 0) == candidate.page)
		bpf_ringbuf_submit(journal, BPF_RB_NO_WAKEUP);
	else
		bpf_ringbuf_discard(journal, BPF_RB_NO_WAKEUP);
}

/* Decides for threads that compute on without entering the kernel. */
SEC("iter/task")
int tp_sweep(struct bpf_iter__task *ctx)
{
	struct task_struct *task = ctx->task;
	struct traced_thread *thread = task ? thread_of(task) : NULL;

	if (thread) {
		sweep_candidate(task, thread, &memory_of(thread)->earlier);
		sweep_candidate(task, thread, &memory_of(thread)->latest);
	}
	return 0;
}
