/*
 * Sees the calls of a Python function through two hardware watchpoints on its code object.
 *
 * The interpreter reads the first instruction at each call, sometimes more than once. It writes the
 * reference count before the call and after it, but also for tracebacks and for whoever asks a
 * frame for its code. So the stack decides what each hit means. Both come with the GIL held.
 */
#include "bpf/python.h"
#include "bpf/steps.bpf.h"

#define MAX_DEPTH 4096
#define GENERAL_REGISTERS 15 /* with which x86's pt_regs begins */

static struct values no_values;

/* The outermost call that a thread is in. */
struct open_call {
	__u64 frame; /* 0 for none */
	__u64 caller, caller_instruction;
	__u64 serial;
	__u32 function, journalled;
};

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 1); /* set by the loader */
	__type(key, __u32);
	__type(value, struct watched_process);
} watched SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct open_call);
} open_calls SEC(".maps");

static __always_inline __u64 job_word(__u64 address)
{
	__u64 word = 0;

	bpf_probe_read_user(&word, sizeof(word), (void *)address);
	return word;
}

static __always_inline __u64 top_frame(const struct watched_process *process)
{
	__u64 holder = job_word(process->running_thread);

	if (process->frames.cframe)
		holder = job_word(holder + process->frames.cframe);
	return job_word(holder + process->frames.current_frame);
}

static __always_inline __u64 instruction_of(const struct watched_process *process, __u64 frame)
{
	__u64 word = job_word(frame + process->frames.instruction);

	return process->frames.instruction_is_index ? (__u32)word : word;
}

/* The watched function that a frame runs, or NULL. */
static __always_inline struct watched_function *function_of(struct watched_process *process,
							    __u64 frame)
{
	__u64 code = CPYTHON_UNTAG(job_word(frame + process->frames.code));

	if (code && code == process->functions[0].code)
		return &process->functions[0];
	return code && code == process->functions[1].code ? &process->functions[1] : NULL;
}

/* A frame's position is its first instruction or, in some versions, the one before that. */
static __noinline bool is_starting(struct watched_process *process, __u64 frame)
{
	struct watched_function *function = function_of(process, frame);
	__u64 instruction = instruction_of(process, frame);

	if (!function)
		return false;
	if (process->frames.instruction_is_index)
		return (__s32)instruction <= 0;
	return instruction == function->entry || instruction == function->entry - 2;
}

struct walk {
	struct watched_process *process;
	__u64 frame;
};

static long seek_watched(__u32 index, struct walk *walk)
{
	if (!walk->frame || function_of(walk->process, walk->frame))
		return 1;
	walk->frame = job_word(walk->frame + walk->process->frames.previous);
	return 0;
}

/* Whether this frame or one of its callers runs a watched function. */
static __noinline bool is_within_call(struct watched_process *process, __u64 frame)
{
	struct walk walk = { process, frame };

	bpf_loop(MAX_DEPTH, seek_watched, &walk, 0);
	return walk.frame && function_of(process, walk.frame);
}

struct register_search {
	struct watched_process *process;
	__u64 values[GENERAL_REGISTERS];
	__u64 frame;
};

static long try_register(__u64 index, struct register_search *search)
{
	if (index >= GENERAL_REGISTERS || !is_starting(search->process, search->values[index]))
		return 0;
	search->frame = search->values[index];
	return 1;
}

/* A compiler may read the instruction before it stores the new frame in the thread state. */
static __always_inline __u64 frame_in_registers(struct watched_process *process,
						const volatile __u64 *registers)
{
	struct register_search search = { .process = process };

#pragma unroll
	for (int i = 0; i < GENERAL_REGISTERS; i++)
		search.values[i] = registers[i];
	bpf_loop(GENERAL_REGISTERS, try_register, &search, 0);
	return search.frame;
}

static __noinline bool journal_hit(struct traced_thread *thread, __u32 probe, __u16 action)
{
	struct traced_process *process = process_for(thread, UNIT_TIMINGS, 1);

	if (!process)
		return false;

	/* A thread has one open call, so its ID pairs them as a stack pointer does elsewhere. */
	struct journal_entry hit = {
		.unit = UNIT_TIMINGS,
		.flags = action,
		.epoch = process->epoch,
		.small = probe,
		.first = thread->journal.record.tid,
		.second = bpf_ktime_get_ns(),
	};

	hit_record(thread, &hit, &no_values);
	return true;
}

static __always_inline struct watched_process *process_of(struct traced_thread *thread)
{
	__u32 key = thread->identity >> 32;

	return bpf_map_lookup_elem(&watched, &key);
}

SEC("perf_event")
int on_first_instruction(void *ctx)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct traced_thread *thread = thread_of(task);
	struct watched_process *process = thread ? process_of(thread) : NULL;

	if (!process)
		return 0;

	__u64 frame = top_frame(process), caller = job_word(frame + process->frames.previous);

	if (!is_starting(process, frame)) {
		caller = frame;
		frame = frame_in_registers(process, ctx);
	}

	struct watched_function *function = function_of(process, frame);

	if (!function || is_within_call(process, caller))
		return 0;

	struct open_call *call =
		bpf_task_storage_get(&open_calls, task, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);
	struct boundary boundary = { .probe = function->probe, .rank = function->rank };

	if (!call) {
		lose(UNIT_STEPS, CAUSE_NO_MEMORY, 1);
		return 0;
	}
	if (call->frame == frame && call->serial == process->serial)
		return 0;
	call->frame = frame;
	call->caller = caller;
	call->caller_instruction = instruction_of(process, caller);
	call->serial = process->serial;
	call->function = function != process->functions;
	process->calls++;
	call->journalled = step_boundary(thread, &boundary) &&
			   journal_hit(thread, function->probe, ACTION_TIMED_STEP | HIT_BEGAN_STEP);
	return 0;
}

/* Returns whether the count has fallen. At 0 the address is free for any other object. */
static __noinline bool follow_count(struct traced_thread *thread, struct watched_function *function)
{
	__s64 before = function->references;
	__s32 now;

	if (!function->code || bpf_probe_read_user(&now, sizeof(now), (void *)function->code))
		return false;
	function->references = now;
	if (!now) {
		struct record news;

		function->code = 0;
		record_fill(&news, RECORD_CODE_FREED, thread);
		bpf_ringbuf_output(&ss_ring, &news, sizeof(news), BPF_RB_FORCE_WAKEUP);
	}
	return now < before;
}

SEC("perf_event")
int on_reference_count(void *ctx)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct traced_thread *thread = thread_of(task);
	struct watched_process *process = thread ? process_of(thread) : NULL;

	if (!process)
		return 0;

	bool first_fell = follow_count(thread, &process->functions[0]);
	bool second_fell = follow_count(thread, &process->functions[1]);
	struct open_call *call = bpf_task_storage_get(&open_calls, task, NULL, 0);

	if (!call || !call->frame)
		return 0;

	__u64 top = top_frame(process);

	if (top != call->caller && is_within_call(process, top))
		return 0;
	call->frame = 0;

	/* The call is over, but only a hit that finds the caller where it was tells when. */
	if (!call->journalled || call->serial != process->serial || top != call->caller ||
	    instruction_of(process, top) != call->caller_instruction)
		return 0;
	/* In a loop, the next call and a collection within it find the caller there too. */
	if (process->collecting &&
	    (!(call->function ? second_fell : first_fell) || (__u32)job_word(process->collecting)))
		return 0;
	journal_hit(thread,
		    call->function ? process->functions[1].probe : process->functions[0].probe,
		    ACTION_RETURN);
	return 0;
}
