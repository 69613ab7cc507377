/* Decides who is traced, follows them through fork, exec and exit, and sweeps their journals. */
#include "bpf/dispatch.bpf.h"
#include "bpf/faults.bpf.h"
#include "bpf/journal.bpf.h"
#include "bpf/stack_maps.bpf.h"
#include "bpf/steps_map.bpf.h"

#include <bpf/bpf_tracing.h>

#define SLOT_TRIES 4096
#define MAX_HIERARCHIES 24
#define MAX_CGROUP_DEPTH 64

const volatile enum target_mode mode;
const volatile __u32 slot_count;
const volatile bool is_whole_job; /* of Slurm */

/* Set by the loader. */
int cgroup_fd;
bool cgroup_is_traced;
bool check_cgroups; /* this sweep looks for members of the cgroup that it does not know yet */
bool final_sweep;

/* What a sweep found. */
__u32 swept_new, swept_alive, swept_left;

/*
 * The target's kernfs nodes, whose addresses the loader's descriptors keep from reuse. One within
 * them that is left out has the value false.
 */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 1); /* set by the loader */
	__type(key, __u64);
	__type(value, bool);
} target_cgroups SEC(".maps");

static struct pid_namespace *own_namespace;
static __u32 own_level;
static int own_tgid;
static __u32 last_key, next_slot;

static __always_inline struct upid *pid_at_level(struct pid *pid, __u32 level)
{
	return (void *)((char *)pid + field_offset(struct pid, numbers) +
			(__u64)level * bpf_core_type_size(struct upid));
}

/* The task's ID as stepscope's PID namespace shows it, or 0 where it does not. */
static __always_inline __u32 visible_id(struct task_struct *task)
{
	struct pid *pid = BPF_CORE_READ(task, thread_pid);
	struct upid *number = pid_at_level(pid, own_level);

	if (BPF_CORE_READ(pid, level) < own_level || BPF_CORE_READ(number, ns) != own_namespace)
		return 0;
	return BPF_CORE_READ(number, nr);
}

struct cgroup_search {
	struct list_head *head, *link;
	struct cgroup *cgroup;
	bool found, is_step_daemon;
};

/* Goes up from the task's cgroup in each hierarchy in turn; v1 has many. */
static long next_cgroup(__u32 index, struct cgroup_search *search)
{
	struct cgroup *cgroup = search->cgroup;
	bool is_its_own = !cgroup;

	if (!cgroup) {
		search->link = (struct list_head *)read_word(search->link);
		if (!search->link || search->link == search->head)
			return 1;

		struct cgrp_cset_link *link =
			owner_of(search->link, struct cgrp_cset_link, cgrp_link);

		cgroup = BPF_CORE_READ(link, cgrp);
	}

	struct kernfs_node *node = BPF_CORE_READ(cgroup, kn);
	bool *is_traced = bpf_map_lookup_elem(&target_cgroups, &node);

	search->cgroup = (struct cgroup *)BPF_CORE_READ(cgroup, self.parent);
	/* Under v1 slurmstepd stays in the job's own cgroup, and moves its children below. */
	if (!is_traced || (*is_traced && is_its_own && search->is_step_daemon))
		return 0;
	search->found = *is_traced;
	return 1;
}

static __always_inline bool is_slurmstepd(struct task_struct *task)
{
	char comm[16] = "";

	BPF_CORE_READ_STR_INTO(&comm, task, comm);
	return bpf_strncmp(comm, sizeof(comm), "slurmstepd") == 0;
}

static __noinline bool in_target_cgroup(struct task_struct *task)
{
	char *set = (char *)BPF_CORE_READ(task, cgroups);
	struct cgroup_search search = { 0 };

	search.head = (void *)(set + field_offset(struct css_set, cgrp_links));
	search.link = search.head;
	search.is_step_daemon = is_whole_job && is_slurmstepd(task);
	bpf_loop(MAX_HIERARCHIES * MAX_CGROUP_DEPTH, next_cgroup, &search, 0);
	return search.found;
}

/* Kernel threads, stepscope and its helpers, and what its PID namespace hides are never traced. */
static __always_inline bool is_traceable(struct task_struct *task)
{
	if (task->flags & PF_KTHREAD || task->tgid == own_tgid)
		return false;
	if (mode != TARGET_COMMAND && BPF_CORE_READ(task, real_parent, tgid) == own_tgid)
		return false;
	return visible_id(task);
}

/* The news is in the slot, which the next sweep reads too, so a full ring only delays it. */
static __always_inline void announce(__u64 identity)
{
	struct record record = { .type = RECORD_PROCESS, .slot = identity, .key = identity >> 32 };

	bpf_ringbuf_output(&ss_ring, &record, sizeof(record), BPF_RB_FORCE_WAKEUP);
}

static long try_slot(__u32 index, __u32 *found)
{
	__u32 slot = __sync_fetch_and_add(&next_slot, 1) % slot_count;
	struct traced_process *process = bpf_map_lookup_elem(&ss_processes, &slot);

	if (!process || __sync_val_compare_and_swap(&process->state, PROCESS_FREE,
						    PROCESS_FILLING) != PROCESS_FREE)
		return 0;
	*found = slot;
	return 1;
}

static __always_inline bool is_traced(__u64 identity)
{
	return identity && ((__u32)identity == NO_SLOT || process_at(identity));
}

/* The thread's journal must hold no news. */
static __always_inline void thread_join(struct task_struct *task, struct traced_thread *thread,
					__u64 identity)
{
	thread->journal.record = (struct record){
		.type = RECORD_JOURNAL,
		.slot = identity,
		.key = identity >> 32,
		.tid = visible_id(task),
	};
	journal_reset(thread, thread->claim);
	__sync_lock_test_and_set(&thread->identity, identity);
}

/*
 * Gives the process a key and a slot in place of the identity `before`, and joins its main thread.
 * Returns the new identity, or 0 if another CPU came first.
 */
static __noinline __u64 process_begin(struct task_struct *leader, struct traced_thread *anchor,
				      __u64 before, enum process_origin origin, __u32 parent_key)
{
	__u32 key = __sync_fetch_and_add(&last_key, 1) + 1;
	__u32 slot = NO_SLOT;

	bpf_loop(slot_count < SLOT_TRIES ? slot_count : SLOT_TRIES, try_slot, &slot, 0);

	__u64 identity = (__u64)key << 32 | READ_ONCE(slot);
	struct traced_process *process = bpf_map_lookup_elem(&ss_processes, &slot);

	/* First, so that whoever sees the identity can tell that the slot is being filled for it.
	 */
	if (process)
		process->key = key;
	if (__sync_val_compare_and_swap(&anchor->identity, before, identity) != before) {
		if (process)
			process->state = PROCESS_FREE;
		return 0;
	}
	thread_join(leader, anchor, identity);
	if (!process) {
		lose(UNIT_PROCESSES, CAUSE_PROCESS_TABLE_FULL, 1);
		return identity;
	}

	struct pid *pid = BPF_CORE_READ(leader, thread_pid);
	struct upid *innermost = pid_at_level(pid, BPF_CORE_READ(pid, level));

	process->pid = visible_id(leader);
	process->ns_pid = BPF_CORE_READ(innermost, nr);
	process->mm = (__u64)BPF_CORE_READ(leader, mm);
	process->parent_key = parent_key;
	process->origin = origin;
	process->start_ns = bpf_ktime_get_ns();
	BPF_CORE_READ_STR_INTO(&process->comm, leader, comm);
	__sync_lock_test_and_set(&process->state, PROCESS_LIVE);
	announce(identity);
	return identity;
}

static __noinline int process_end(struct task_struct *task, __u64 identity)
{
	struct traced_process *process = process_at(identity);

	if (!process || __sync_val_compare_and_swap(&process->state, PROCESS_LIVE,
						    PROCESS_ENDING) != PROCESS_LIVE)
		return 0;

	struct control *control = control_get();

	if (control && process->window == WINDOW_OPEN)
		__sync_fetch_and_sub(&control->open_windows, 1);
	process->end_ns = bpf_ktime_get_ns();
	if (!process->end_faults)
		process->end_faults = process_faults(task);
	__sync_lock_test_and_set(&process->state, PROCESS_ENDED);
	announce(identity);
	return 0;
}

static __always_inline struct traced_thread *thread_create(struct task_struct *task)
{
	struct traced_thread *thread =
		bpf_task_storage_get(&ss_threads, task, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);

	/* Where a sweep and a hook create it at once, one of them fails. So does a busy allocator.
	 */
	if (!thread)
		thread = bpf_task_storage_get(&ss_threads, task, NULL,
					      BPF_LOCAL_STORAGE_GET_F_CREATE);
	if (!thread)
		thread = bpf_task_storage_get(&ss_threads, task, NULL,
					      BPF_LOCAL_STORAGE_GET_F_CREATE);
	/* The next sweep admits it, but what it does until then is not seen. */
	if (!thread && is_recording())
		lose(UNIT_THREADS, CAUSE_NO_MEMORY, 1);
	return thread;
}

static __always_inline __u64 identity_of(struct task_struct *task)
{
	struct traced_thread *thread = thread_of(task);

	return thread && is_traced(thread->identity) ? thread->identity : 0;
}

/* Begins a process that is running already. Returns 0 where another CPU does, or just has. */
static __always_inline __u64 process_adopt(struct task_struct *leader, enum process_origin origin,
					   __u32 parent_key)
{
	struct traced_thread *anchor = thread_create(leader);

	if (!anchor)
		return 0;

	__u64 before = READ_ONCE(anchor->identity);
	__u32 slot = before;
	struct traced_process *process = bpf_map_lookup_elem(&ss_processes, &slot);

	if (before && process && process->key == before >> 32 && process->state == PROCESS_FILLING)
		return 0;
	if (is_traced(before) || !journal_sweep(anchor))
		return 0;
	return process_begin(leader, anchor, before, origin, parent_key);
}

/* Run once, as stepscope itself. */
SEC("raw_tp")
int locate_self(void *ctx)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct pid *pid = BPF_CORE_READ(task, thread_pid);

	own_tgid = task->tgid;
	own_level = BPF_CORE_READ(pid, level);

	struct upid *innermost = pid_at_level(pid, own_level);

	own_namespace = BPF_CORE_READ(innermost, ns);
	return 0;
}

/* Run for each of the loader's descriptors of a cgroup's folder. */
SEC("raw_tp")
int add_cgroup(void *ctx)
{
	struct file *folder = file_of_descriptor(bpf_get_current_task_btf(), cgroup_fd);
	void *node = BPF_CORE_READ(folder, f_inode, i_private);
	bool is_traced = cgroup_is_traced;

	bpf_map_update_elem(&target_cgroups, &node, &is_traced, BPF_ANY);
	return 0;
}

SEC("tp_btf/sched_process_fork")
int BPF_PROG(on_fork, struct task_struct *parent, struct task_struct *child)
{
	__u64 identity = identity_of(parent);
	bool is_thread = child->tgid == parent->tgid;
	bool wanted = identity;

	if (!is_thread && mode == TARGET_ALL)
		wanted = true;
	if (!is_thread && mode == TARGET_CGROUP)
		wanted = in_target_cgroup(child);
	if (!wanted || !is_traceable(child))
		return 0;

	struct traced_thread *thread = thread_create(child);

	if (thread && is_thread)
		thread_join(child, thread, identity);
	else if (thread)
		process_begin(child, thread, 0, ORIGIN_FORK, identity >> 32);
	return 0;
}

SEC("tp_btf/sched_process_exec")
int BPF_PROG(on_exec, struct task_struct *task)
{
	struct traced_thread *thread = bpf_task_storage_get(&ss_threads, task, NULL, 0);

	if (!thread || (thread->mark != MARK_ARMED && !is_traced(thread->identity)))
		return 0;

	__u64 before = thread->identity;

	thread->mark = MARK_NONE;
	journal_flush(thread);
	/* The new image first, so that the target never seems to be empty. */
	process_begin(task, thread, before, ORIGIN_EXEC, before >> 32);
	process_end(task, before);
	return 0;
}

SEC("tp_btf/sched_process_exit")
int BPF_PROG(on_exit, struct task_struct *task)
{
	struct traced_thread *thread = thread_of(task);

	if (!thread)
		return 0;
	journal_flush(thread);
	if (!task->signal->live.counter)
		process_end(task, thread->identity);
	return 0;
}

SEC("tp_btf/cgroup_attach_task")
int BPF_PROG(on_cgroup_move, struct cgroup *to, const char *path, struct task_struct *task)
{
	struct task_struct *leader = task->group_leader;
	__u64 identity = identity_of(leader);
	bool inside = in_target_cgroup(task);

	/* Where threads move one by one, a process goes with its main thread. */
	if (task->pid != task->tgid)
		return 0;
	if (identity && !inside) {
		struct traced_thread *anchor = thread_of(leader);

		process_end(task, identity);
		if (anchor && (__u32)identity == NO_SLOT)
			anchor->identity = 0;
	}
	/* Its other threads join in the sweep that user space runs on this news. */
	if (!identity && inside && is_traceable(task))
		process_adopt(leader, ORIGIN_MOVED, 0);
	return 0;
}

static __always_inline bool is_wanted(struct task_struct *leader)
{
	if (mode == TARGET_ALL)
		return true;
	if (mode == TARGET_CGROUP)
		return check_cgroups && in_target_cgroup(leader);

	struct traced_thread *anchor = bpf_task_storage_get(&ss_threads, leader, NULL, 0);

	return (anchor && anchor->mark == MARK_ROOT) ||
	       identity_of(leader->real_parent->group_leader);
}

/* The identity of the task's process, which is admitted now if it belongs to the target. */
static __always_inline __u64 admit_process(struct task_struct *task)
{
	struct task_struct *leader = task->group_leader;
	__u64 identity = identity_of(leader);

	if (identity || !is_wanted(leader) || !is_traceable(leader))
		return identity;
	identity = process_adopt(leader, ORIGIN_ATTACH, identity_of(leader->real_parent) >> 32);
	if (!identity)
		return identity_of(leader);
	swept_new++;
	/* The last thread may have passed on_exit() before there was anything to end. */
	if (!task->signal->live.counter)
		process_end(task, identity);
	return identity;
}

/* Collects each traced thread's news, and admits the tasks that no hook has seen begin. */
SEC("iter/task")
int sweep(struct bpf_iter__task *ctx)
{
	struct task_struct *task = ctx->task;

	if (!task)
		return 0;

	struct traced_thread *thread = thread_of(task);

	if (thread && !journal_sweep(thread)) {
		swept_left++;
		return 0;
	}
	/* A child is among the tasks before on_fork() has heard of it, and is new until after. */
	if (task->flags & (PF_EXITING | PF_KTHREAD) || task->__state & TASK_NEW)
		return 0;

	__u64 identity = identity_of(task);

	if (!identity && !final_sweep) {
		identity = admit_process(task);
		thread = identity ? thread_create(task) : NULL;
		if (thread && thread->identity != identity) {
			thread_join(task, thread, identity);
			swept_new++;
		}
	}
	if (identity)
		swept_alive++;

	struct traced_process *process = process_at(identity);

	if (process && !process->mm)
		process->mm = (__u64)BPF_CORE_READ(task, mm);
	if (process && final_sweep && !process->end_faults)
		process->end_faults = process_faults(task);
	return 0;
}
