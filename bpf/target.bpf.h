/* The target filter, the ring and the loss counters: the maps that all BPF objects share. */
#pragma once

#include "bpf/kernel.bpf.h"
#include "bpf/tracker.h"

char LICENSE[] SEC("license") = "Dual BSD/GPL";

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct control);
} ss_control SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct traced_thread);
} ss_threads SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, 1); /* set by the loader */
	__type(key, __u32);
	__type(value, struct traced_process);
} ss_processes SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 4096); /* set by the loader */
} ss_ring SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, UNIT_COUNT *CAUSE_COUNT);
	__type(key, __u32);
	__type(value, __u64);
} ss_losses SEC(".maps");

static __always_inline struct control *control_get(void)
{
	__u32 zero = 0;

	return bpf_map_lookup_elem(&ss_control, &zero);
}

static __always_inline bool is_recording(void)
{
	struct control *control = control_get();

	return control && control->recording;
}

/* `process` may be NULL. */
static __always_inline bool is_recorded(const struct traced_process *process)
{
	struct control *control = control_get();

	if (!control || !control->recording)
		return false;
	if (!control->windowed)
		return true;
	return process && process->window ? process->window == WINDOW_OPEN : control->open_windows;
}

static __always_inline void lose(__u32 unit, enum cause cause, __u64 count)
{
	__u32 index = unit * CAUSE_COUNT + cause;
	__u64 *lost = bpf_map_lookup_elem(&ss_losses, &index);

	if (lost)
		__sync_fetch_and_add(lost, count);
}

/* Most tasks outside the target have no storage in any map, which one load tells. */
static __always_inline bool may_be_traced(struct task_struct *task)
{
	return task->bpf_storage;
}

/* The filter: NULL for a task outside the target. */
static __always_inline struct traced_thread *thread_of(struct task_struct *task)
{
	if (!may_be_traced(task))
		return NULL;

	struct traced_thread *thread = bpf_task_storage_get(&ss_threads, task, NULL, 0);

	return thread && thread->identity ? thread : NULL;
}

/* NULL once the process has ended or left the target, and where it found no slot. */
static __always_inline struct traced_process *process_at(__u64 identity)
{
	__u32 slot = identity;
	struct traced_process *process = bpf_map_lookup_elem(&ss_processes, &slot);

	if (!process || process->key != identity >> 32 || process->state != PROCESS_LIVE)
		return NULL;
	return process;
}

/* The process to which `count` events belong, or NULL if they are not to be recorded. */
static __always_inline struct traced_process *process_for(struct traced_thread *thread,
							  enum unit unit, __u64 count)
{
	struct traced_process *process = process_at(thread->identity);

	if (!is_recorded(process))
		return NULL;
	if (!process && (__u32)thread->identity == NO_SLOT)
		lose(unit, CAUSE_PROCESS_TABLE_FULL, count);
	return process;
}

/* Waking the reader costs an interrupt, so it waits for a fill level. */
static __always_inline __u64 ring_wakeup(void)
{
	struct control *control = control_get();

	if (control && bpf_ringbuf_query(&ss_ring, BPF_RB_AVAIL_DATA) >= control->wake_bytes)
		return BPF_RB_FORCE_WAKEUP;
	return BPF_RB_NO_WAKEUP;
}

static __always_inline void record_fill(struct record *record, enum record_type type,
					const struct traced_thread *thread)
{
	*record = thread->journal.record;
	record->type = type;
}
