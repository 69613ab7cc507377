/* Walks the Python frames of the current thread, whether or not it holds the GIL. */
#pragma once

#include "bpf/python_check.h"
#include "bpf/stack_maps.bpf.h"

#define PYTHON_MAX_THREADS 4096
/* Of the search for the native frame that runs the last ones kept. */
#define PYTHON_MAX_DEPTH 2048
#define PYTHON_ABSENCE_SHIFT 23 /* that a thread has no state is believed for at most 8 ms */
/* pthread_self() is the thread pointer, or on arm64 just below. */
#define PYTHON_THREAD_BYTES 4096

struct python_thread {
	__u64 state;   /* the PyThreadState that it had last */
	__u64 absence; /* a hash of the list of states, when that had none of this thread */
};
_Static_assert(sizeof(struct python_thread) <= sizeof(((struct traced_thread *)0)->python), "fits");

struct python_stack {
	struct python_frame frames[PYTHON_MAX_FRAMES];
};

python_inline bool python_read(void *memory, __u64 *block, __u64 size, __u64 address)
{
	opaque(size);
	if (size > PYTHON_BLOCK_BYTES)
		size = PYTHON_BLOCK_BYTES;
	return !bpf_probe_read_user(block, size, (void *)address);
}

/* 0 where it cannot be read. Callers share `room`, since the stack is small. */
static __always_inline __u64 python_word(__u64 *room, __u64 address)
{
	bpf_probe_read_user(room, sizeof(*room), (void *)address);
	return *room;
}

/* A forked worker has its parent's layout until user space has seen it. */
static __always_inline struct python_process *python_process_of(struct traced_thread *thread)
{
	__u32 key = thread->identity >> 32;
	struct python_process *python = bpf_map_lookup_elem(&ss_python, &key);
	struct traced_process *process = python ? NULL : process_at(thread->identity);

	if (process && process->origin == ORIGIN_FORK)
		return bpf_map_lookup_elem(&ss_python, &process->parent_key);
	return python;
}

static __always_inline __u64 python_top_frame(__u64 *room, const struct python_process *python,
					      __u64 state)
{
	if (python->frames.cframe)
		state = python_word(room, state + python->frames.cframe);
	return python_word(room, state + python->frames.current_frame);
}

static __always_inline bool python_is_own(__u64 *room, const struct python_process *python,
					  __u64 state)
{
	struct task_struct *task = bpf_get_current_task_btf();

	return thread_pointer(task) - python_word(room, state + python->calls.thread_id) <
	       PYTHON_THREAD_BYTES;
}

struct python_search {
	const struct python_process *python;
	__u64 state, absence;
};

static long python_search_step(__u32 index, struct python_search *search)
{
	__u64 room;

	/* A state is listed before its thread starts, under no ID or that of the thread's creator.
	 */
	if (!python_top_frame(&room, search->python, search->state))
		search->absence = 0;
	else if (python_is_own(&room, search->python, search->state))
		return 1;
	search->state = python_word(&room, search->state + CPYTHON_THREAD_NEXT);
	return !search->state;
}

/* The current thread's PyThreadState, if it is running Python code; else 0. */
__verified_once __u64 python_find_state(struct traced_thread *thread, struct python_process *python)
{
	__u64 room;

	if (!with_stacks || !thread || !python)
		return 0;

	struct python_thread *own = (struct python_thread *)thread->python;
	__u64 interpreter = python_word(&room, python->main_interpreter), state = own->state;

	if (!interpreter)
		return 0;
	if (state && python_word(&room, state + CPYTHON_THREAD_INTERPRETER) == interpreter &&
	    python_is_own(&room, python, state) && python_top_frame(&room, python, state))
		return state;
	state = python_word(&room, interpreter + python->threads);
	if (!state)
		return 0;

	/* New states are put first, so the head tells whether the list has grown. */
	__u64 list = known_step(bpf_ktime_get_ns() >> PYTHON_ABSENCE_SHIFT, state);

	list = known_step(list, python_word(&room, state + python->calls.thread_id));
	list = known_step(list, python_word(&room, state + CPYTHON_THREAD_NEXT));
	if (own->absence == list)
		return 0;

	struct python_search search = { python, state, list };

	if (bpf_loop(PYTHON_MAX_THREADS, python_search_step, &search, 0) == PYTHON_MAX_THREADS)
		search.state = 0;
	own->state = search.state;
	own->absence = search.state ? 0 : search.absence;
	return search.state;
}

/* No field starts as a constant: Linux 6.1 verifies a loop's body for its first pass alone. */
struct python_walk {
	const struct python_process *python;
	struct python_stack *to;
	__u64 frame, cframe, hash;
	__u32 limit, left;
};

/* The place `back` before that of the next frame, or NULL. */
static __always_inline struct python_frame *python_place(struct python_walk *walk, __u32 back)
{
	struct python_stack *to = walk->to;
	__u64 index = walk->limit - walk->left - back;

	if (!to || index >= PYTHON_MAX_FRAMES)
		return NULL;
	opaque(index);
	return &to->frames[index % PYTHON_MAX_FRAMES];
}

struct python_block {
	__u64 words[PYTHON_BLOCK_WORDS];
};

/* The block is the caller's, since Linux 6.1 rounds each frame up to 32 bytes. */
__verified_once __u64 python_check_code(struct python_block *block,
					const struct python_process *python, __u64 code)
{
	return block && python ? python_check(NULL, block->words, python, code) : 0;
}

/* Each value is used up before the next is read, or read anew, which keeps them off the stack. */
static __always_inline void python_add_frame(struct python_walk *walk, __u64 *block)
{
	const struct python_process *python = walk->python;
	__u64 instruction = python_word(block, walk->frame + python->frames.instruction);
	struct python_frame *place = python_place(walk, 0);

	if (python->frames.instruction_is_index)
		instruction = (__u32)instruction;
	if (place)
		*place =
			(struct python_frame){ .instruction = instruction, .native = walk->cframe };
	walk->hash = known_step(walk->hash, instruction);

	__u64 code = CPYTHON_UNTAG(python_word(block, walk->frame + python->frames.code));

	if (place)
		place->code = code;
	walk->hash = known_step(walk->hash, code);
	python = READ_ONCE(walk->python);

	/* Within one process, a version tells code objects apart at less cost. */
	__u64 check = !walk->to && python->code_version
			      ? (__u32)python_word(block, code + python->code_version)
			      : python_check_code((struct python_block *)block, python, code);

	place = python_place(walk, 0);
	if (place)
		place->check = check;
	walk->hash = known_step(walk->hash, check);
	walk->left--;
}

static long python_walk_step(__u32 index, struct python_walk *walk)
{
	const struct python_process *python = walk->python;
	__u64 block[PYTHON_BLOCK_WORDS] = { 0 };

	if (python->calls.owner &&
	    (__u8)python_word(block, walk->frame + python->calls.owner) >= CPYTHON_OWNER_ENTRY) {
		struct python_frame *last = python_place(walk, 1);

		if (last && !last->native)
			last->native = walk->frame;
		if (!walk->left)
			return 1;
	} else if (walk->left) {
		python_add_frame(walk, block);
	} else if (!walk->to || !python->calls.owner) {
		return 1;
	}
	python = READ_ONCE(walk->python);
	if (walk->cframe && (!python->calls.is_entry ||
			     (__u8)python_word(block, walk->frame + python->calls.is_entry)))
		walk->cframe = python_word(block, walk->cframe + python->calls.cframe_previous);
	walk->frame = python_word(block, walk->frame + python->frames.previous);
	return !walk->frame;
}

/* Hands an entry frame's address inwards, to all that its evaluation loop runs. */
static long python_spread_step(__u32 index, struct python_walk *walk)
{
	struct python_frame *outer = python_place(walk, index + 1);
	struct python_frame *inner = python_place(walk, index + 2);

	if (outer && inner && !inner->native)
		inner->native = outer->native;
	return 0;
}

/* Returns a hash whose low byte is the count of frames. `to` may be NULL. */
__verified_once __u64 python_walk_frames(struct python_process *python, __u64 state,
					 struct python_stack *to, __u32 limit)
{
	if (!with_stacks || !python)
		return 0;

	struct python_walk walk = { python, to, .hash = state, .limit = limit, .left = limit };

	walk.frame = python_top_frame(&walk.frame, python, state);
	if (to && python->calls.cframe)
		python_word(&walk.cframe, state + python->calls.cframe);
	if (!walk.frame)
		return 0;
	bpf_loop(PYTHON_MAX_DEPTH, python_walk_step, &walk, 0);
	if (walk.to)
		bpf_loop(walk.limit - walk.left, python_spread_step, &walk, 0);
	return walk.hash << 8 | (__u8)(walk.limit - walk.left);
}

static __always_inline __u64 python_walk(struct traced_thread *thread, struct python_stack *to,
					 __u32 limit)
{
	struct python_process *python = python_process_of(thread);
	__u64 state = python ? python_find_state(thread, python) : 0;

	return state ? python_walk_frames(python, state, to, limit) : 0;
}

/* A hash of the thread's frames and their instructions, and in `count` how many; 0 without any. */
static __always_inline __u64 python_fingerprint(struct traced_thread *thread, __u32 *count)
{
	__u64 hash = python_walk(thread, NULL, PYTHON_MAX_FRAMES);

	*count = (__u8)hash;
	return hash;
}

/*
 * Writes `count` of struct python_frame at `offset`, innermost first; zeroes for any that is gone.
 * The record must go on for a whole struct python_stack, as it does with one chunk.
 */
static __always_inline void python_write(struct traced_thread *thread, struct bpf_dynptr *record,
					 __u32 offset, __u32 count)
{
	struct python_stack *to = count ? bpf_dynptr_data(record, offset, sizeof(*to)) : NULL;

	if (!to)
		return;
	/* A read that fails clears its buffer. */
	bpf_probe_read_kernel(to, sizeof(*to), NULL);
	python_walk(thread, to, count);
}
_Static_assert(sizeof(struct python_stack) <= STACK_CHUNK_BYTES, "see python_write()");
