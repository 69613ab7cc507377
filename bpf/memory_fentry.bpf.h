/* First touch by fentry: the reverse map gives the page, its mapping and its address at once. */
#pragma once

#include "bpf/memory_locate.bpf.h"

#include <bpf/bpf_tracing.h>

static __always_inline void private_page_added(void *folio, struct vm_area_struct *vma,
					       __u64 address, enum backing backing)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct traced_thread *thread = thread_of(task);

	if (!thread || memory_of(thread)->swapping_in)
		return;

	__u64 mm = (__u64)vma->vm_mm;

	if (mm != (__u64)task->mm && !is_in_exec(task))
		return;
	/* A copy of a page that the job cannot write is made for a breakpoint. */
	if (!(vma->vm_flags & VM_WRITE) && vma->vm_file)
		return;

	unsigned long flags = page_flags(folio);
	__u32 order = folio_order(folio, flags) & 0x1f;
	struct journal_entry touch = { .unit = UNIT_FIRST_TOUCH, .count = 1U << order };

	if (order && is_collapsing(task))
		return;

	struct traced_process *process = process_for(thread, UNIT_FIRST_TOUCH, touch.count);

	if (!process)
		return;
	touch_begin(&touch, task, thread, process, flags);
	touch.flags |= TOUCH_SHAPE(backing, order);
	if (mm == process->mm)
		touch.first = round_down(address, page_shift);
	touch_add_site(&touch, task, thread, address >> page_shift);
	touch_record(thread, &touch);
}

/* The loader points this and the next at the functions' names in the running kernel. */
SEC("fentry")
int BPF_PROG(fentry_anon, void *folio, struct vm_area_struct *vma, unsigned long address)
{
	private_page_added(folio, vma, address, BACKING_ANON);
	return 0;
}

SEC("fentry")
int BPF_PROG(fentry_hugetlb, void *folio, struct vm_area_struct *vma, unsigned long address)
{
	private_page_added(folio, vma, address, BACKING_HUGETLB);
	return 0;
}

SEC("fentry/shmem_fault")
int BPF_PROG(fentry_shmem_fault, struct vm_fault *fault)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct traced_thread *thread = thread_of(task);

	if (thread)
		fault_begin(task, memory_of(thread), fault->address);
	return 0;
}

/* `swap_entry` is set where the page comes back from swap. */
SEC("fexit/shmem_add_to_page_cache")
int BPF_PROG(fentry_shmem, void *folio, void *mapping, unsigned long index, void *swap_entry)
{
	struct traced_thread *thread = thread_of(bpf_get_current_task_btf());
	__u64 error;

	/* The number of arguments, and so the result's place, differs between kernels. */
	if (thread && !swap_entry && !bpf_get_func_ret(ctx, &error) && !(int)error)
		shared_page_added(thread, folio, BACKING_SHMEM);
	return 0;
}

static __always_inline void set_swapping_in(bool value)
{
	struct traced_thread *thread = thread_of(bpf_get_current_task_btf());

	if (thread)
		memory_of(thread)->swapping_in = value;
}

/* The exit is attached before the entry, so that the flag is never left set. */
SEC("fexit/do_swap_page")
int fentry_swap_exit(void *ctx)
{
	set_swapping_in(false);
	return 0;
}

SEC("fentry/do_swap_page")
int fentry_swap_enter(void *ctx)
{
	set_swapping_in(true);
	return 0;
}

static __always_inline void shared_pages_mapped(struct vm_fault *fault, void *page, __u64 count,
						__u64 address)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct traced_thread *thread = thread_of(task);
	struct vm_area_struct *vma = fault->vma;

	if (!thread || vma->vm_mm != task->mm)
		return;
	/* A write to a private mapping maps a copy, which fentry_anon() sees. */
	if (fault->flags & FAULT_FLAG_WRITE && !(vma->vm_flags & VM_SHARED))
		return;

	struct memory_state *state = memory_of(thread);
	__u64 end = address + (count << page_shift);

	/* What this thread has just allocated was counted then. */
	if (address >= state->fresh_start && address < state->fresh_end) {
		if (address == state->fresh_start)
			state->fresh_start = end;
		if (end <= state->fresh_end)
			return;
		address = state->fresh_end;
	}

	struct journal_entry touch = { .unit = UNIT_MAPPED_EXISTING,
				       .count = (end - address) >> page_shift };
	struct traced_process *process = process_for(thread, UNIT_MAPPED_EXISTING, touch.count);

	if (!process)
		return;
	touch_begin(&touch, task, thread, process, page_flags(page));
	touch.flags |= TOUCH_SHAPE(backing_of_inode(BPF_CORE_READ(vma, vm_file, f_inode)), 0);
	touch.first = has_own_addresses(task, process) ? address : 0;

	/* Not by touch_add_site(), whose streak would make this frame the deepest of all. */
	__u32 clock = TOUCH_CLOCK(touch.second);

	touch.second =
		TOUCH_DATE(clock, touch_ticket(thread, address >> page_shift, touch.count, clock));
	touch_record(thread, &touch);
}

SEC("fentry/set_pte_range")
int BPF_PROG(fentry_pte_range, struct vm_fault *fault, void *folio, void *page, unsigned int count,
	     unsigned long address)
{
	shared_pages_mapped(fault, page, count, address);
	return 0;
}

/* Before 6.6. */
SEC("fentry/do_set_pte")
int BPF_PROG(fentry_pte, struct vm_fault *fault, void *page, unsigned long address)
{
	shared_pages_mapped(fault, page, 1, address);
	return 0;
}
