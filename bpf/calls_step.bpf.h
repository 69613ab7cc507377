/* Turns entries of the boundary function into step rows, and summarises steps that come too fast.
 */
#pragma once

#include "bpf/calls.h"
#include "bpf/faults.bpf.h"
#include "bpf/target.bpf.h"

#define NS_PER_SECOND 1000000000ULL
#define SUMMARY_NS (NS_PER_SECOND / 10)

const volatile __u64 row_spacing_ns; /* a second, divided by the highest rate of step rows */

static const struct step_state no_steps;

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 1); /* set by the loader */
	__type(key, __u32);
	__type(value, struct step_state);
} step_states SEC(".maps");

static __always_inline struct step_state *step_state_of(__u32 key)
{
	struct step_state *state = bpf_map_lookup_elem(&step_states, &key);

	if (state)
		return state;
	bpf_map_update_elem(&step_states, &key, &no_steps, BPF_NOEXIST);
	return bpf_map_lookup_elem(&step_states, &key);
}

/* Returns the bucket that it was counted in. */
static __noinline __u32 group_add(struct step_record *open, __u64 duration_ns)
{
	__u64 bucket = bucket_of(duration_ns);

	opaque(bucket);
	if (bucket < BUCKET_COUNT)
		open->histogram[bucket]++;
	if (!open->group.min_ns || duration_ns < open->group.min_ns)
		open->group.min_ns = duration_ns;
	if (duration_ns > open->group.max_ns)
		open->group.max_ns = duration_ns;
	return bucket;
}

static __always_inline bool group_is_due(struct step_state *state, __u64 steps, __u64 now)
{
	__u64 length = now - state->open.group.start_ns;

	if (state->summarising) {
		if (length < SUMMARY_NS)
			return false;
		state->summarising = steps * row_spacing_ns > length;
		return true;
	}
	/* A second's worth of rows may come in a burst. */
	if (state->allowance_ns < now)
		state->allowance_ns = now;
	state->summarising = state->allowance_ns - now >= NS_PER_SECOND;
	if (!state->summarising)
		state->allowance_ns += row_spacing_ns;
	return !state->summarising;
}

/* Where the ring is full the group stays open, so that no step is lost. */
static __always_inline bool group_send(struct step_record *open, __u64 bucket)
{
	if (open->group.steps > 1) {
		if (bpf_ringbuf_output(&ss_ring, open, sizeof(*open), ring_wakeup()))
			return false;
		bpf_probe_read_kernel(open->histogram, sizeof(open->histogram),
				      no_steps.open.histogram);
		return true;
	}
	if (bpf_ringbuf_output(&ss_ring, open, __builtin_offsetof(struct step_record, histogram),
			       ring_wakeup()))
		return false;
	opaque(bucket);
	if (bucket < BUCKET_COUNT)
		open->histogram[bucket] = 0;
	return true;
}

static __always_inline void step_advance(struct step_state *state, struct traced_thread *thread,
					 struct traced_process *process, __u16 probe, __u64 step)
{
	struct step_group *group = &state->open.group;
	__u64 now = bpf_ktime_get_ns();
	__u64 faults;

	if (group->epoch) {
		/* Another thread's boundary, numbered after this one, has opened the group. */
		if (step <= group->first_step)
			return;

		__u32 bucket = group_add(&state->open, now - state->last_ns);

		state->last_ns = now;
		if (!group_is_due(state, step - group->first_step, now))
			return;
		faults = process_faults(bpf_get_current_task_btf());
		group->steps = step - group->first_step;
		group->end_ns = now;
		group->end_faults = faults;
		if (!group_send(&state->open, bucket))
			return;
	} else {
		record_fill(&state->open.record, RECORD_STEP, thread);
		faults = process_faults(bpf_get_current_task_btf());
		state->last_ns = now;
		step = 0;
	}
	*group = (struct step_group){
		.epoch = group->epoch + 1,
		.probe = probe,
		.first_step = step,
		.start_ns = now,
		.start_faults = faults,
	};
	process->epoch = group->epoch;
}

static __noinline int step_boundary(struct traced_thread *thread, __u16 probe)
{
	struct traced_process *process = process_for(thread, UNIT_STEPS, 1);

	if (!process)
		return 0;

	struct step_state *state = step_state_of(process->key);

	if (!state) {
		lose(UNIT_STEPS, CAUSE_NO_MEMORY, 1);
		return 0;
	}

	__u64 step = __sync_fetch_and_add(&state->entries, 1);

	/* Of boundaries that several threads reach at once, all are counted and one is timed. */
	if (__sync_val_compare_and_swap(&state->busy, 0, 1))
		return 0;
	step_advance(state, thread, process, probe, step);
	__sync_lock_test_and_set(&state->busy, 0);
	return 0;
}
