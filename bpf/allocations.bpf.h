/* Lets the probes on an allocator tell the memory source of large blocks. Others are ignored. */
#pragma once

#include "bpf/allocations.h"
#include "bpf/target.bpf.h"

static __always_inline void allocation_send(struct traced_thread *thread, __u64 start, __u64 bytes,
					    __u32 ticket, bool freed)
{
	if (bytes < ALLOCATION_MIN_BYTES)
		return;

	struct traced_process *process = process_at(thread->identity);

	if (!process)
		return;

	__u64 wakeup = ring_wakeup();
	struct allocation_record *block = bpf_ringbuf_reserve(&ss_ring, sizeof(*block), 0);

	if (!block) {
		process->layout_stale = 1;
		if (is_recording())
			lose(UNIT_LAYOUT_CHANGES, CAUSE_RING_FULL, 1);
		return;
	}
	record_fill(&block->record, RECORD_ALLOCATION, thread);
	block->start = start;
	block->bytes = bytes;
	block->clock = __sync_fetch_and_add(&process->layout, 1) + 1;
	block->ticket = ticket;
	block->freed = freed;
	bpf_ringbuf_submit(block, wakeup);
}

/* At the allocator's return. */
static __always_inline void allocation_made(struct traced_thread *thread, __u64 start, __u64 bytes,
					    __u32 ticket)
{
	allocation_send(thread, start, bytes, ticket, false);
}

/* At the entry of free(); for realloc(), before allocation_made(). */
static __always_inline void allocation_freed(struct traced_thread *thread, __u64 start, __u64 bytes)
{
	allocation_send(thread, start, bytes, 0, true);
}
