/*
 * Takes the user stack of the current thread, from any hook: a fault, a system call, a uprobe, a
 * context switch or a timer. The kernel only copies it; user space unwinds.
 */
#pragma once

#include "bpf/stack_python.bpf.h"

#define SECOND_NS 1000000000ULL

static __always_inline struct stack_control *stack_control_get(void)
{
	__u32 zero = 0;
	struct stack_control *control =
		with_stacks ? bpf_map_lookup_elem(&ss_stack_state, &zero) : NULL;

	return control && control->spacing_ns ? control : NULL;
}

static __always_inline bool stacks_are_taken(void)
{
	return stack_control_get();
}

/*
 * A stack like one that was copied before gets only the first half of the allowance, and not
 * the end of the ring. CPUs may race here, which lets a few copies too many through.
 */
static __always_inline bool stack_is_allowed(struct stack_control *control, __u64 purpose,
					     bool repeated)
{
	if (repeated &&
	    bpf_ringbuf_query(&ss_stack_ring, BPF_RB_AVAIL_DATA) > control->repeat_bytes)
		return false;
	opaque(purpose);
	if (purpose >= STACK_PURPOSES)
		return false;

	struct stack_allowance *allowance = &control->allowances[purpose];
	__u64 now = bpf_ktime_get_ns(), spent = allowance->spent_until_ns;

	if (spent < now)
		spent = now;
	if (spent - now >= (repeated ? SECOND_NS / 2 : SECOND_NS))
		return false;
	allowance->spent_until_ns = spent + control->spacing_ns;
	return true;
}

/* The main thread's stack ends where exec began it, and another's below its thread pointer. */
static __always_inline __u32 stack_chunks(struct task_struct *task, __u64 base)
{
	__u64 main = BPF_CORE_READ(task, mm, start_stack) - base,
	      other = thread_pointer(task) - base;
	__u64 chunks = (main < other ? main : other) / STACK_CHUNK_BYTES + 1;

	if (chunks > STACK_MAX_CHUNKS)
		chunks = STACK_MAX_CHUNKS;
	opaque(chunks); /* or a loop over them loses the bound that Linux 6.1 needs */
	return chunks;
}

/* Says whose the record is, and returns its ticket. */
static __always_inline __u32 stack_record_begin(struct stack_record *head,
						struct stack_control *control,
						const struct traced_thread *thread,
						const struct traced_process *process)
{
	__u32 number = __sync_fetch_and_add(&control->copies, 1) % STACK_LAST_COPY + 1;

	head->record = thread->journal.record;
	head->number = number;
	head->pid = process->pid;
	head->forked_from = process->origin == ORIGIN_FORK ? process->parent_key : 0;
	head->code_clock = process->code_clock;
	return number;
}

/* Only a sleepable program can read a task that is not the current one. */
static __always_inline long stack_read_chunk(struct task_struct *task, bool is_current, void *to,
					     __u64 from)
{
	return is_current ? bpf_probe_read_user(to, STACK_CHUNK_BYTES, (void *)from)
			  : bpf_copy_from_user_task(to, STACK_CHUNK_BYTES, (void *)from, task, 0);
}

static __always_inline int stack_copy_of(struct task_struct *task, bool is_current,
					 struct traced_thread *thread, __u64 root,
					 __u32 python_count)
{
	struct stack_control *control = stack_control_get();
	struct pt_regs *regs = (struct pt_regs *)bpf_task_pt_regs(task);
	__u64 base = stack_pointer(regs) & ~(STACK_CHUNK_BYTES - 1ULL);
	__u32 chunks = stack_chunks(task, base);
	__u32 offset = sizeof(struct stack_record) + python_count * sizeof(struct python_frame);
	struct stack_record *head;
	struct bpf_dynptr record;

	struct traced_process *process = thread ? process_at(thread->identity) : NULL;

	if (!process || !control)
		return 0;
	bpf_ringbuf_reserve_dynptr(&ss_stack_ring, offset + chunks * STACK_CHUNK_BYTES, 0, &record);
	head = bpf_dynptr_data(&record, 0, sizeof(*head));
	if (!head) {
		bpf_ringbuf_discard_dynptr(&record, BPF_RB_NO_WAKEUP);
		return 0;
	}

	__u32 number = stack_record_begin(head, control, thread, process);

	head->root = root;
	head->pc = instruction_pointer(regs);
	head->sp = stack_pointer(regs);
	copy_dwarf_registers(head->registers, regs);
	head->python_frames = python_count;
	head->chunks = chunks;
	head->unreadable = 0;
	python_write(thread, &record, sizeof(*head), python_count);
	for (__u32 i = 0; i < STACK_MAX_CHUNKS && i < chunks; i++) {
		opaque(chunks); /* or the two bounds become one, which Linux 6.1 cannot follow */

		void *to =
			bpf_dynptr_data(&record, offset + i * STACK_CHUNK_BYTES, STACK_CHUNK_BYTES);
		__u64 failed = 1;

		if (to)
			failed = (__u64)stack_read_chunk(task, is_current, to,
							 base + i * STACK_CHUNK_BYTES) >>
				 63;
		head->unreadable |= failed << i;
	}
	bpf_ringbuf_submit_dynptr(&record, 0);
	return number;
}

__verified_once int stack_copy(struct traced_thread *thread, __u64 root, __u32 python_count)
{
	return stack_copy_of(bpf_get_current_task_btf(), true, thread, root, python_count);
}

/* Within exec and exit, the registers and the address space are not the traced program's. */
static __always_inline struct traced_process *stack_owner(struct traced_thread *thread)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct traced_process *process = process_at(thread->identity);

	return process && process->mm == (__u64)BPF_CORE_READ(task, mm) &&
			       !(task->flags & PF_EXITING)
		       ? process
		       : NULL;
}

/*
 * Copies the stack, which takes a few microseconds. Returns its ticket, or 0 beyond the cap.
 * For places that seldom repeat, such as a timer's samples.
 */
__verified_once int stack_take(struct traced_thread *thread, enum stack_purpose purpose)
{
	struct stack_control *control = stack_control_get();
	__u32 python_count;

	if (!thread || !control || !stack_owner(thread) ||
	    !stack_is_allowed(control, purpose, false))
		return 0;
	python_fingerprint(thread, &python_count);
	return stack_copy(thread, 0, python_count);
}

struct known_walk {
	__u64 hash, sp;
	__u32 site;
	bool ended;
};

static long known_descend(__u32 index, struct known_walk *walk)
{
	__u32 place = walk->hash % KNOWN_SETS;
	struct known_set *set = bpf_map_lookup_elem(&ss_stack_known, &place);
	__u64 value = 0, word;

	for (int way = 0; set && way < KNOWN_WAYS; way++) {
		__u64 candidate = READ_ONCE(set->ways[way].value);

		if ((READ_ONCE(set->ways[way].check) ^ candidate) == walk->hash)
			value = candidate;
	}
	if (!value)
		return 1;
	walk->site = KNOWN_SITE(value);
	walk->ended = KNOWN_SLOT(value) == KNOWN_END;
	if (walk->ended)
		return 1;
	bpf_probe_read_user(&word, sizeof(word), (void *)walk->sp + KNOWN_SLOT(value));
	walk->hash = known_step(walk->hash, word);
	return 0;
}

static __always_inline __u64 *recent_place(__u64 hash)
{
	__u32 place = hash % RECENT_STACKS;

	return bpf_map_lookup_elem(&ss_stack_recent, &place);
}

static __always_inline __u32 recent_get(__u64 hash)
{
	__u64 *place = recent_place(hash), word = place ? READ_ONCE(*place) : 0;

	return word >> 32 == hash >> 32 ? word : 0;
}

static __always_inline void recent_set(__u64 hash, __u32 ticket)
{
	__u64 *place = recent_place(hash);

	if (place)
		WRITE_ONCE(*place, hash >> 32 << 32 | ticket);
}

/* A frame of its own, beside the deep calls of the copy and not below them. */
__verified_once int stack_may_be_copied(enum stack_purpose purpose, __u32 alike)
{
	struct stack_control *control = stack_control_get();

	return control && stack_is_allowed(control, purpose, alike);
}

/*
 * The ticket of the stack, for places that repeat. A stack that has been unwound before is checked
 * frame by frame, at some tens of nanoseconds each, and needs no copy. Beyond the cap, a new one
 * gets the ticket of its nearest relative with STACK_ESTIMATED, or 0.
 *
 * `caller` is the return address where the hook knows it, else 0. Relatives have the same.
 */
__verified_once int stack_identify(struct traced_thread *thread, enum stack_purpose purpose,
				   __u64 caller)
{
	struct traced_process *process = thread && stacks_are_taken() ? stack_owner(thread) : NULL;

	if (!process)
		return 0;

	/* Few values live across the calls, since the deepest hooks stand on this frame. */
	__u64 family = known_step(known_step(thread->identity, process->code_clock), caller);
	__u32 python_count;

	opaque(family);
	family = known_step(family, python_fingerprint(thread, &python_count));

	struct pt_regs *regs = (struct pt_regs *)bpf_task_pt_regs(bpf_get_current_task_btf());

	family = known_step(family, instruction_pointer(regs));

	__u64 root = known_step(known_step(family, link_register(regs)), stack_pointer(regs)) | 1;
	struct known_walk walk = { .hash = root, .sp = stack_pointer(regs) };

	bpf_loop(STACK_MAX_FRAMES + 1, known_descend, &walk, 0);
	if (walk.ended)
		return walk.site | STACK_IS_SITE;

	__u32 alike = recent_get(walk.hash), ticket = 0;

	if (stack_may_be_copied(purpose, alike))
		ticket = stack_copy(thread, root, python_count);
	if (ticket) {
		recent_set(walk.hash, ticket);
		recent_set(family, ticket);
		return ticket;
	}
	if (!alike)
		alike = walk.site ? walk.site | STACK_IS_SITE : recent_get(family);
	return alike ? alike | STACK_ESTIMATED : 0;
}
