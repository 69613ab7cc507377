/* Turns entries of the boundary function into step rows, and summarises steps that come too fast.
 */
#pragma once

#include "bpf/faults.bpf.h"
#include "bpf/hits.bpf.h"
#include "bpf/steps_map.bpf.h"

#define NS_PER_SECOND 1000000000ULL
#define SUMMARY_NS (NS_PER_SECOND / 10)

#define PASSINGS_TO_TAKE_OVER 3
#define RIVALS_IN_FIRST_STEP 64

static const struct step_state no_steps;

struct boundary {
	__u64 name; /* the hash of a range's, or 0 */
	__u16 probe;
	__u16 rank;
	__u32 unused; /* Linux 6.1 passes no stack memory that is not written */
	/* For step_boundary()'s own use. */
	__u64 step, now;
};

static __always_inline struct step_state *step_state_of(__u32 key)
{
	struct step_state *state = bpf_map_lookup_elem(&ss_steps, &key);

	if (state)
		return state;
	bpf_map_update_elem(&ss_steps, &key, &no_steps, BPF_NOEXIST);
	return bpf_map_lookup_elem(&ss_steps, &key);
}

/* Returns the bucket that it was counted in. */
__verified_once int group_add(struct step_record *open, __u64 duration_ns)
{
	if (!open)
		return 0;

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

static __always_inline bool group_is_due(struct step_state *state, const struct control *control,
					 __u64 steps, __u64 now)
{
	__u64 length = now - state->open.group.start_ns;

	if (state->summarising) {
		if (length < SUMMARY_NS)
			return false;
		state->summarising = steps * control->row_spacing_ns > length;
		return true;
	}
	/* A second's worth of rows may come in a burst. */
	if (state->allowance_ns < now)
		state->allowance_ns = now;
	state->summarising = state->allowance_ns - now >= NS_PER_SECOND;
	if (!state->summarising)
		state->allowance_ns += control->row_spacing_ns;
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

static __always_inline struct thread_times times_now(struct traced_thread *thread,
						     const struct control *control, __u64 now)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct calls_state *own = calls_of(thread);
	struct thread_times times = { 0 };

	if (!control->times_threads)
		return times;
	if (!own->arrived_ns)
		own->arrived_ns = now;
	times.tid = thread->journal.record.tid;
	times.on_cpu_ns = own->on_cpu_ns + (now - own->arrived_ns);
	if (bpf_core_field_exists(task->sched_info)) {
		times.has_waiting = true;
		times.waiting_ns = task->sched_info.run_delay;
	}
	return times;
}

/* A first fallback may be dropped, so what happens after it gets no step's number. */
static __always_inline bool is_tentative(const struct boundary *boundary)
{
	return boundary->rank == RANK_FALLBACK && !boundary->step;
}

static __always_inline void announce_boundary(struct traced_thread *thread, __u32 epoch,
					      const struct boundary *boundary)
{
	struct boundary_record news = { .time_ns = boundary->now,
					.epoch = epoch,
					.tentative = is_tentative(boundary) };

	record_fill(&news.record, RECORD_BOUNDARY, thread);
	bpf_ringbuf_output(&ss_ring, &news, sizeof(news), BPF_RB_FORCE_WAKEUP);
}

static __always_inline void set_window(struct traced_process *process, struct control *control,
				       enum window window)
{
	if (process->window == window)
		return;
	if (window == WINDOW_OPEN)
		__sync_fetch_and_add(&control->open_windows, 1);
	if (process->window == WINDOW_OPEN)
		__sync_fetch_and_sub(&control->open_windows, 1);
	process->window = window;
}

/* Ends the open group if it is due, and begins the next. Returns whether it did. */
__verified_once int step_advance(struct step_state *state, struct traced_thread *thread,
				 struct control *control, const struct boundary *boundary)
{
	if (!state || !thread || !control || !boundary)
		return false;

	struct step_group *group = &state->open.group;
	bool closing = control->windowed && boundary->step >= control->window_end;
	__u64 now = boundary->now;
	__u32 bucket = 0;

	if (group->epoch) {
		/* Another thread's boundary, numbered after this one, has opened the group. */
		if (boundary->step <= group->first_step)
			return false;
		bucket = group_add(&state->open, now - state->last_ns);
	}
	state->last_ns = now;
	if (group->epoch && !closing &&
	    !group_is_due(state, control, boundary->step - group->first_step, now))
		return false;
	record_fill(&state->open.record, RECORD_STEP, thread);
	group->steps = boundary->step - group->first_step;
	group->end_ns = now;
	group->end_times = times_now(thread, control, now);
	group->end_faults = process_faults(bpf_get_current_task_btf());
	if (group->epoch && !group_send(&state->open, bucket))
		return false;

	/* The very first boundary may have lost a race, and been counted without being timed. */
	group->first_step = group->epoch ? boundary->step : control->window_first;
	group->epoch = closing ? 0 : ++state->last_epoch;
	group->probe = boundary->probe;
	group->name = boundary->name;
	group->start_ns = now;
	group->start_faults = group->end_faults;
	group->start_times = group->end_times;
	group->min_ns = group->max_ns = 0;
	return true;
}

/*
 * Whether the chosen boundary has stayed away for so long that this one should make the steps: when
 * the optimizer has been compiled, or has been replaced by one of another class.
 */
static __always_inline bool takes_over(struct step_state *state, const struct boundary *boundary)
{
	if (state->rank > RANK_TRAINING)
		return false;
	if (boundary->rank == state->rank) {
		state->fallbacks = 0;
		return ++state->rivals >=
		       (state->usual_rivals ? 4 * (state->usual_rivals - 1) + PASSINGS_TO_TAKE_OVER
					    : RIVALS_IN_FIRST_STEP);
	}
	if (!state->fallbacks)
		state->fallback_name = boundary->name;
	return boundary->name == state->fallback_name &&
	       ++state->fallbacks >= PASSINGS_TO_TAKE_OVER;
}

/*
 * Whether this boundary makes the process's steps. A better one takes over at once, and a fallback
 * that was passed only once before it never counted.
 */
__verified_once int is_chosen(struct step_state *state, const struct boundary *boundary)
{
	if (!state || !boundary)
		return false;

	bool same = boundary->rank == state->rank &&
		    (boundary->rank == RANK_USER || boundary->name == state->name);

	if (!same && boundary->rank <= state->rank && !takes_over(state, boundary))
		return false;
	if (boundary->rank > state->rank && state->rank == RANK_FALLBACK && state->entries == 1) {
		state->entries = 0;
		state->open.group.epoch = 0;
	}
	if (!same)
		state->usual_rivals = 0;
	else if (state->rivals >= state->usual_rivals)
		state->usual_rivals = state->rivals + 1;
	state->rank = boundary->rank;
	state->name = boundary->name;
	state->rivals = state->fallbacks = 0;
	return true;
}

static __always_inline void boundary_passed(struct step_state *state, struct traced_thread *thread,
					    struct traced_process *process, struct control *control,
					    const struct boundary *boundary)
{
	if (boundary->step < control->window_first) {
		set_window(process, control, WINDOW_BEFORE);
		if (boundary->step + WINDOW_NEAR_STEPS >= control->window_first)
			announce_boundary(thread, 0, boundary);
		return;
	}

	__u64 ended_ns = boundary->now - state->open.group.start_ns;
	bool is_first = !state->open.group.epoch;

	if (!step_advance(state, thread, control, boundary))
		return;

	__u32 epoch = state->open.group.epoch;
	struct journal_entry hit = {
		.unit = UNIT_TIMINGS,
		.flags = HIT_FLAGS(ACTION_BOUNDARY, thread->journal.gaps),
		.count = 1,
		.epoch = epoch,
		.small = boundary->probe,
		.first = is_tentative(boundary) ? -1 : state->open.group.first_step,
		.second = boundary->now,
	};
	bool window_moves =
		control->windowed && process->window != (epoch ? WINDOW_OPEN : WINDOW_CLOSED);

	process->epoch = epoch;
	journal_append(thread, &hit);
	if (window_moves)
		set_window(process, control, epoch ? WINDOW_OPEN : WINDOW_CLOSED);
	if (is_first || window_moves || (control->wakes_at_steps && ended_ns >= SHORTEST_WAKING_NS))
		announce_boundary(thread, epoch, boundary);
}

/* The current thread passes a boundary. Returns whether that began a step. */
__verified_once int step_boundary(struct traced_thread *thread, struct boundary *boundary)
{
	if (!thread || !boundary)
		return false;

	struct traced_process *process = process_at(thread->identity);
	struct control *control = control_get();

	if (!control || !control->recording)
		return false;
	if ((__u32)thread->identity == NO_SLOT)
		lose(UNIT_STEPS, CAUSE_PROCESS_TABLE_FULL, 1);
	if (!process || process->window == WINDOW_CLOSED)
		return false;

	struct step_state *state = step_state_of(process->key);

	if (!state) {
		lose(UNIT_STEPS, CAUSE_NO_MEMORY, 1);
		return false;
	}

	bool is_first = !state->rank;

	/* Nor may it open a window, which could not be taken back. */
	if (!is_chosen(state, boundary) ||
	    (is_first && boundary->rank == RANK_FALLBACK && control->windowed))
		return false;
	boundary->step = __sync_fetch_and_add(&state->entries, 1);

	/* Of boundaries that several threads reach at once, all are counted and one is timed. */
	if (__sync_val_compare_and_swap(&state->busy, 0, 1))
		return true;
	boundary->now = bpf_ktime_get_ns();
	boundary_passed(state, thread, process, control, boundary);
	__sync_lock_test_and_set(&state->busy, 0);
	return true;
}
