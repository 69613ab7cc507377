/* The program behind the probes on allocators: pairs each call's entry with its return. */
#include "bpf/heap.h"
#include "bpf/allocations.bpf.h"
#include "bpf/code.bpf.h"
#include "bpf/stack.bpf.h"

#define NOT_SERVED 1 /* no block has this address */
#define UNREADABLE (~0ULL)

/* A call that is under way, unless something has unwound it. */
struct call {
	__u64 stack; /* at its entry; 0 for no call */
	__u64 caller, entry;
	__u64 bytes;
	/* What it resizes, or where its result goes; for operator new, an inner call's result. */
	__u64 pointer;
	__u32 ticket;
	__u16 form;
	__u16 left; /* by a tail call, and has not come to probed code since */
};

struct large_block {
	__u64 bytes, ticket;
};

/*
 * Of nested C functions the outermost counts. Within operator new each call counts, since it may be
 * a new_handler's or an exception's; the operator then counts only a block that none has reported.
 */
struct heap_state {
	__u32 key;     /* it is stale after exec */
	__u32 opening; /* and once the probes have been off */
	struct call plain, inner_new, outer_new;
	struct large_block resized;
};
_Static_assert(sizeof(struct heap_state) <= sizeof(((struct traced_thread *)0)->heap), "fits");

struct block_key {
	__u64 identity, address;
};

/* free() is not told the size, which decides whether the block is a region. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 1 << 17);
	__type(key, struct block_key);
	__type(value, struct large_block);
} large_blocks SEC(".maps");

static __always_inline struct heap_state *heap_of(struct traced_thread *thread)
{
	struct heap_state *own = (struct heap_state *)thread->heap;

	if (own->key != thread->identity >> 32)
		*own = (struct heap_state){ .key = thread->identity >> 32 };
	return own;
}

/* NUMA balancing or reclaim may have taken even a page that the thread has just written. */
static __always_inline __u64 user_word(__u64 address)
{
	__u64 word;

	return bpf_probe_read_user(&word, sizeof(word), (void *)address) ? UNREADABLE : word;
}

static __always_inline bool may_be_same(__u64 one, __u64 other)
{
	return one == other || one == UNREADABLE || other == UNREADABLE;
}

static __always_inline void region_begin(struct traced_thread *thread, __u64 address,
					 struct large_block block)
{
	struct block_key key = { thread->identity, address };

	if (block.bytes >= ALLOCATION_MIN_BYTES &&
	    !bpf_map_update_elem(&large_blocks, &key, &block, BPF_ANY))
		allocation_made(thread, address, block.bytes, block.ticket);
}

static __always_inline struct large_block region_end(struct traced_thread *thread, __u64 address)
{
	struct block_key key = { thread->identity, address };
	struct large_block *found = bpf_map_lookup_elem(&large_blocks, &key), block = { 0 };

	if (found) {
		block = *found;
		bpf_map_delete_elem(&large_blocks, &key);
		allocation_freed(thread, address, block.bytes);
	}
	return block;
}

__verified_once int heap_send(struct traced_thread *thread, struct heap_record *event)
{
	if (!thread || !event)
		return 0;

	enum unit unit = event->op <= HEAP_FAILED    ? UNIT_ALLOCATIONS
			 : event->op == HEAP_SAMPLED ? UNIT_HEAP_SAMPLES
						     : UNIT_FREES;
	struct traced_process *process = process_for(thread, unit, 1);

	if (!process)
		return 0;
	record_fill(&event->record, RECORD_HEAP, thread);
	event->time_ns = bpf_ktime_get_ns();
	event->epoch = process->epoch;
	if (!bpf_ringbuf_output(&ss_ring, event, sizeof(*event), ring_wakeup()) ||
	    event->op == HEAP_FAILED)
		return 0;
	lose(unit, CAUSE_RING_FULL, 1);
	if (unit == UNIT_ALLOCATIONS)
		lose(UNIT_ALLOCATED_BYTES, CAUSE_RING_FULL, event->bytes);
	return 0;
}

static __always_inline void abandon(struct traced_thread *thread, struct call *call)
{
	bool may_have_thrown =
		call->form == FORM_NEW && (!call->left || call->pointer != NOT_SERVED);
	struct traced_process *process =
		call->stack && !may_have_thrown ? process_at(thread->identity) : NULL;

	/* While probes come off, an entry's may outlast its exit's. */
	if (process && !process->heap_is_thinned && is_recorded(process)) {
		lose(UNIT_ALLOCATIONS, CAUSE_RETURN_UNSEEN, 1);
		lose(UNIT_ALLOCATED_BYTES, CAUSE_RETURN_UNSEEN, call->bytes);
	}
	call->stack = 0;
}

static __always_inline bool shares_frame(const struct call *call, const struct call *now)
{
	return call->stack == now->stack && may_be_same(call->caller, now->caller);
}

static __always_inline bool is_tail_call(const struct call *call, const struct call *now)
{
	return shares_frame(call, now) && call->entry != now->entry;
}

static __always_inline bool is_within(const struct call *call, const struct call *now)
{
	return now->stack < call->stack && !call->left &&
	       may_be_same(user_word(call->stack), call->caller);
}

static __always_inline bool resizes(const struct call *call)
{
	return call->form >= FORM_REALLOC && call->form <= FORM_XALLOCX && call->pointer;
}

/*
 * On x86-64 a function has its first three arguments where a system call has. A product that
 * overflows makes the call fail, so it is never reported.
 */
static __always_inline void read_arguments(struct pt_regs *regs, struct call *call)
{
	__u64 first = argument1(regs), second = argument2(regs), third = argument3(regs);

	call->pointer = call->form == FORM_NEW ? NOT_SERVED : first;
	if (call->form == FORM_MALLOC || call->form == FORM_NEW)
		call->bytes = first;
	else if (call->form == FORM_CALLOC)
		call->bytes = first * second;
	else if (call->form == FORM_POSIX_MEMALIGN)
		call->bytes = third;
	else if (call->form == FORM_REALLOCARRAY)
		/* One that wraps to 0 must not look like a request to free. */
		call->bytes = second * third ?: second && third;
	else
		call->bytes = second;
}

/* Returns whether the call is one of its own. */
__verified_once int heap_enter(struct traced_thread *thread, const struct call *now)
{
	if (!thread || !now)
		return 0;

	struct heap_state *own = heap_of(thread);
	struct call *call = now->form == FORM_NEW ? &own->inner_new : &own->plain;

	if (is_tail_call(&own->inner_new, now))
		own->inner_new.left = false;
	if (is_tail_call(&own->plain, now))
		own->plain.left = false;
	if (now->form == FORM_SEQUEL || is_tail_call(call, now) || is_tail_call(&own->plain, now) ||
	    is_within(&own->plain, now))
		return 0;
	if (now->form == FORM_NEW && is_within(call, now) && !is_within(&own->outer_new, now))
		own->outer_new = *call;
	else
		abandon(thread, call);
	*call = *now;
	if (resizes(now)) {
		own->resized = region_end(thread, now->pointer);
		heap_send(thread,
			  &(struct heap_record){ .op = HEAP_RESIZING, .address = now->pointer });
	}
	return 1;
}

/* Apart from heap_enter(), since their frames together are more than Linux 6.1 allows. */
static __always_inline void take_site(struct traced_thread *thread, const struct call *now)
{
	struct heap_state *own = (struct heap_state *)thread->heap;
	struct call *call = now->form == FORM_NEW ? &own->inner_new : &own->plain;

	if (is_recorded(process_at(thread->identity)))
		call->ticket = stack_identify(thread, STACK_FOR_HEAP, now->caller);
}

/* Reports a call that has given `block`, or failed with 0. */
__verified_once int heap_report(struct traced_thread *thread, const struct call *call, __u64 block)
{
	if (!thread || !call)
		return 0;

	struct heap_state *own = heap_of(thread);
	struct heap_record event = {
		.op = block ? HEAP_ALLOCATED : HEAP_FAILED,
		.address = block,
		.bytes = block ? call->bytes : 0,
		.previous = resizes(call) ? call->pointer : 0,
		.ticket = call->ticket,
	};

	own->inner_new.pointer = own->outer_new.pointer = block;
	if (block)
		region_begin(thread, block, (struct large_block){ call->bytes, call->ticket });
	else if (event.previous && !call->bytes)
		event.op = HEAP_FREED;
	else if (event.previous)
		region_begin(thread, event.previous, own->resized);
	return heap_send(thread, &event);
}

static __always_inline __u64 block_of(const struct call *call, __u64 result)
{
	if (call->form == FORM_POSIX_MEMALIGN)
		return (int)result ? 0 : user_word(call->pointer);
	if (call->form == FORM_XALLOCX)
		return result >= call->bytes ? call->pointer : 0;
	return result;
}

static __always_inline void end_new(struct traced_thread *thread, struct call *call,
				    const struct call *now, __u64 result)
{
	if (!shares_frame(call, now))
		return;
	call->stack = 0;
	if (call->pointer != result)
		heap_report(thread, call, result);
}

__verified_once int heap_return(struct traced_thread *thread, const struct call *now, __u64 result)
{
	if (!thread || !now)
		return 0;

	struct heap_state *own = heap_of(thread);

	if (shares_frame(&own->plain, now)) {
		__u64 block = block_of(&own->plain, result);

		if (block == UNREADABLE)
			abandon(thread, &own->plain);
		else
			heap_report(thread, &own->plain, block);
		own->plain.stack = 0;
	}
	end_new(thread, &own->inner_new, now, result);
	end_new(thread, &own->outer_new, now, result);
	return 0;
}

/* glibc's calloc() ends in "return memset(block, 0, size)", which tells the result already. */
static __always_inline bool leaves_to_clear(struct pt_regs *regs, const struct call *call)
{
	return call->form == FORM_CALLOC && call->bytes && argument1(regs) > call->bytes &&
	       !(int)argument2(regs) && argument3(regs) - call->bytes < 1 << 16;
}

static __always_inline void on_leave(struct pt_regs *regs, struct traced_thread *thread,
				     const struct call *now)
{
	struct heap_state *own = heap_of(thread);

	if (shares_frame(&own->inner_new, now))
		own->inner_new.left = true;
	if (!shares_frame(&own->plain, now))
		return;
	own->plain.left = true;
	if (leaves_to_clear(regs, &own->plain))
		heap_return(thread, now, argument1(regs));
}

/* A free that calls another is reported twice, and the second finds no block. */
static __always_inline void on_free(struct traced_thread *thread, __u64 block)
{
	struct heap_state *own = heap_of(thread);

	if (!block)
		return;
	if (own->outer_new.pointer == block)
		own->outer_new.pointer = NOT_SERVED;
	if (own->inner_new.pointer == block)
		own->inner_new.pointer = NOT_SERVED;
	region_end(thread, block);
	heap_send(thread, &(struct heap_record){ .op = HEAP_FREED, .address = block });
}

struct sample {
	__u64 block, bytes, weight;
	__u32 flags, ticket;
};

/* These two have frames of their own, which stack_identify()'s need not lie on. */
__verified_once int heap_report_sample(struct traced_thread *thread, const struct sample *sample)
{
	if (!thread || !sample)
		return 0;
	if (sample->block)
		region_begin(thread, sample->block,
			     (struct large_block){ sample->bytes, sample->ticket });
	return heap_send(thread, &(struct heap_record){ .op = HEAP_SAMPLED,
							.address = sample->block,
							.bytes = sample->bytes,
							.weight = sample->weight,
							.flags = sample->flags,
							.ticket = sample->ticket });
}

__verified_once int heap_report_release(struct traced_thread *thread, __u64 block, __u32 how)
{
	if (!thread)
		return 0;

	struct heap_state *own = heap_of(thread);

	if (how == HEAP_RELEASE_UNDONE)
		region_begin(thread, block, own->resized);
	else if (how == HEAP_RELEASE_RESIZED)
		own->resized = region_end(thread, block);
	else
		region_end(thread, block);
	return heap_send(thread, &(struct heap_record){
					 .op = HEAP_RELEASED, .address = block, .flags = how });
}

static __always_inline void on_sample(struct pt_regs *regs, struct traced_thread *thread)
{
	__u64 block = argument1(regs), bytes = argument2(regs);
	__u32 ticket = 0;

	if (is_recorded(process_at(thread->identity)))
		ticket = stack_identify(thread, STACK_FOR_HEAP, argument5(regs));
	heap_report_sample(thread, &(struct sample){ block, bytes, argument3(regs),
						     function_argument4(regs), ticket });
}

/* A call that was under way when the probes came off is no loss, and pairs with nothing. */
static __always_inline void notice_opening(struct traced_thread *thread, __u32 opening)
{
	struct heap_state *own = heap_of(thread);

	if (own->opening == opening)
		return;
	own->opening = opening;
	own->plain.stack = own->inner_new.stack = own->outer_new.stack = 0;
}

static __always_inline int probe_hit(struct pt_regs *regs)
{
	struct traced_thread *thread = thread_of(bpf_get_current_task_btf());
	union cookie cookie = { .word = bpf_get_attach_cookie(regs) };

	/* A probe outlives exec for a moment, while the new image may have its own already. */
	if (!thread || cookie.key != thread->identity >> 32)
		return 0;
	if (cookie.probe == FORM_SAMPLED) {
		on_sample(regs, thread);
		return 0;
	}
	if (cookie.probe == FORM_RELEASED)
		return heap_report_release(thread, argument1(regs), argument2(regs));
	notice_opening(thread, cookie.probe >> FORM_BITS);
	if (cookie.action == ACTION_CALL) {
		on_free(thread, argument1(regs));
		return 0;
	}

	struct call now = {
		.stack = stack_pointer(regs) + 8ULL * cookie.stack_words,
		.entry = instruction_pointer(regs),
		.form = cookie.probe & ((1 << FORM_BITS) - 1),
	};

	now.caller = user_word(now.stack);
	if (cookie.action == ACTION_ENTER) {
		read_arguments(regs, &now);
		if (heap_enter(thread, &now))
			take_site(thread, &now);
	} else if (cookie.action == ACTION_LEAVE) {
		on_leave(regs, thread, &now);
	} else {
		heap_return(thread, &now, return_value(regs));
	}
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

/* Otherwise it is the thread's next call that finds a return to have been missed. */
SEC("tp_btf/sched_process_exit")
int BPF_PROG(on_last_call, struct task_struct *task)
{
	struct traced_thread *thread = thread_of(task);

	if (!thread)
		return 0;

	struct heap_state *own = heap_of(thread);

	if (own->plain.left)
		abandon(thread, &own->plain);
	abandon(thread, &own->inner_new);
	return 0;
}
