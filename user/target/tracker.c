/* The kernel's filter and the ring: who is traced right now, and their records. */
#include "target/tracker.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <linux/membarrier.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "bpf/dispatch.h"
#include "bpf/steps.h"
#include "bpf/tracker.skel.h"
#include "model/alloc.h"
#include "model/clock.h"
#include "model/message.h"
#include "probe/dispatch.h"

#define ADMIT_PASSES 64
#define SWEEP_PASSES 4096
#define CHASE_NS (50 * NS_PER_MS)

struct tracker {
	struct tracker_bpf *bpf;
	const struct target *target;
	struct tracker_limits limits;
	struct roster roster;
	struct ring_buffer *ring;
	struct dispatch dispatch;
	volatile struct control *control;
	volatile struct traced_process *slots;
	const char *ring_positions; /* the reader's, and a page later the writers' */
	size_t drained_bytes, backlog_bytes;
	int64_t drain_began_ns;
	bool with_stacks;
};

/* All that was there at the start, and a little more: a storm must not hold off the next tick. */
static bool has_drained_enough(const struct tracker *tracker)
{
	return tracker->drained_bytes > tracker->limits.ring_bytes ||
	       (tracker->drained_bytes >= tracker->backlog_bytes &&
		monotonic_ns() - tracker->drain_began_ns > CHASE_NS);
}

static int on_record(void *context, void *data, size_t size)
{
	struct tracker *tracker = context;
	const struct record *record = data;
	struct process *process = tracker_find(tracker, record->key);
	bool is_news = record->type == RECORD_PROCESS;

	if ((!process || is_news) && record->slot < tracker->limits.processes &&
	    tracker->slots[record->slot].key == record->key)
		process = roster_visit(&tracker->roster, &tracker->slots[record->slot], is_news);
	if (process && !is_news)
		tracker->roster.listener.record(tracker->roster.listener.context, process, record,
						size);

	tracker->drained_bytes += roundup(size + BPF_RINGBUF_HDR_SZ, 8);
	return has_drained_enough(tracker) ? -EAGAIN : 0;
}

static size_t ring_positions_bytes(void)
{
	return 2 * (size_t)getpagesize();
}

static unsigned long ring_position(const struct tracker *tracker, size_t page)
{
	return __atomic_load_n(
		(const unsigned long *)(tracker->ring_positions + page * (size_t)getpagesize()),
		__ATOMIC_ACQUIRE);
}

static void consume(struct tracker *tracker)
{
	tracker->drained_bytes = 0;
	tracker->backlog_bytes = ring_position(tracker, 1) - ring_position(tracker, 0);
	tracker->drain_began_ns = monotonic_ns();
	ring_buffer__consume(tracker->ring);
}

void tracker_drain(struct tracker *tracker)
{
	consume(tracker);
	if (tracker->roster.has_newly_moved)
		tracker_sweep(tracker);
}

int tracker_sweep(struct tracker *tracker)
{
	struct tracker_bpf__bss *found = tracker->bpf->bss;

	tracker->roster.has_newly_moved = false;
	found->swept_new = 0;
	consume(tracker);
	for (int pass = 0; pass < SWEEP_PASSES; pass++) {
		found->swept_left = found->swept_alive = 0;

		ssize_t error = program_iterate(tracker->bpf->progs.sweep, 0, NULL);

		if (error < 0)
			return (int)error;
		consume(tracker);
		/* While the job refills the ring, what is left over waits for the next sweep. */
		if (!found->swept_left || (tracker->control->recording && pass >= 8))
			break;
	}
	for (uint32_t slot = 0; slot < tracker->limits.processes; slot++)
		roster_visit(&tracker->roster, &tracker->slots[slot], false);
	return 0;
}

static int mark(struct tracker *tracker, int pidfd, enum thread_mark how)
{
	struct traced_thread thread = { .mark = how };

	return bpf_map_update_elem(bpf_map__fd(tracker->bpf->maps.ss_threads), &pidfd, &thread,
				   BPF_NOEXIST);
}

int tracker_arm(struct tracker *tracker, pid_t pid)
{
	int pidfd = (int)syscall(SYS_pidfd_open, pid, 0);

	if (pidfd < 0)
		return -errno;

	int error = mark(tracker, pidfd, MARK_ARMED);

	close(pidfd);
	return error;
}

int tracker_admit(struct tracker *tracker)
{
	int error = 0;

	/* One that has exited since is no error: the trace then ends at once. */
	for (size_t i = 0; i < tracker->target->pid_count; i++)
		mark(tracker, tracker->target->pidfds[i], MARK_ROOT);

	/* A child may come before its parent, and a parent may fork just before it is admitted. */
	tracker->bpf->bss->check_cgroups = true;
	for (int pass = 0; pass < ADMIT_PASSES && !error; pass++) {
		error = tracker_sweep(tracker);
		if (!tracker->bpf->bss->swept_new)
			break;
	}
	tracker->bpf->bss->check_cgroups = false;
	return error;
}

void tracker_tick(struct tracker *tracker)
{
	roster_tick(&tracker->roster);
	/* A member that a hook could not admit for want of memory is found by its cgroup. */
	tracker->bpf->bss->check_cgroups = tracker_lost(tracker, UNIT_THREADS, CAUSE_NO_MEMORY) > 0;
}

void tracker_start(struct tracker *tracker)
{
	tracker->control->recording = 1;
}

int64_t tracker_stop(struct tracker *tracker)
{
	tracker->control->recording = 0;
	tracker->roster.stopped_ns = monotonic_ns();
	tracker->bpf->bss->final_sweep = true;
	program_iterate(tracker->bpf->progs.sweep, 0, NULL);
	/* This waits for an RCU grace period, and so for the programs that are running. */
	if (syscall(SYS_membarrier, MEMBARRIER_CMD_GLOBAL, 0, 0) < 0)
		sleep_ns(20 * NS_PER_MS);
	return tracker->roster.stopped_ns;
}

int64_t tracker_stopped_ns(const struct tracker *tracker)
{
	return tracker->roster.stopped_ns ? tracker->roster.stopped_ns : INT64_MAX;
}

void tracker_end_all(struct tracker *tracker)
{
	roster_end_all(&tracker->roster);
}

bool tracker_has_processes(struct tracker *tracker)
{
	/* Only a sweep finds those whose start was not announced, or that have no slot. */
	if (!tracker->roster.live)
		tracker_sweep(tracker);
	return tracker->roster.live || tracker->bpf->bss->swept_alive;
}

size_t tracker_count_admitted(const struct tracker *tracker)
{
	size_t count = 0;

	for (uint32_t slot = 0; slot < tracker->limits.processes; slot++)
		count += tracker->slots[slot].state == PROCESS_LIVE;
	return count;
}

struct process *tracker_processes(const struct tracker *tracker)
{
	return tracker->roster.processes;
}

struct process *tracker_find(const struct tracker *tracker, uint32_t key)
{
	return roster_find(&tracker->roster, key);
}

uint64_t tracker_lost(const struct tracker *tracker, enum unit unit, enum cause cause)
{
	int cpus = libbpf_num_possible_cpus();
	uint64_t *counts = alloc_zeroed((size_t)cpus, sizeof(*counts)), sum = 0;
	uint32_t index = unit * CAUSE_COUNT + cause;

	bpf_map_lookup_elem(bpf_map__fd(tracker->bpf->maps.ss_losses), &index, counts);
	for (int cpu = 0; cpu < cpus; cpu++)
		sum += counts[cpu];
	free(counts);
	return sum;
}

uint64_t tracker_missed(const struct tracker *tracker)
{
	struct bpf_program *program;
	uint64_t missed = 0;

	/* What the hooks on system calls miss, the sources have lost. */
	bpf_object__for_each_program(program, tracker->bpf->obj)
		if (program != tracker->bpf->progs.later_enter &&
		    program != tracker->bpf->progs.later_exit)
			missed += program_missed(program);
	return missed;
}

struct dispatch *tracker_dispatch(struct tracker *tracker)
{
	return &tracker->dispatch;
}

volatile struct control *tracker_control(const struct tracker *tracker)
{
	return tracker->control;
}

int tracker_steps_fd(const struct tracker *tracker)
{
	return bpf_map__fd(tracker->bpf->maps.ss_steps);
}

struct bpf_map *tracker_map(const struct tracker *tracker, const char *name)
{
	return bpf_object__find_map_by_name(tracker->bpf->obj, name);
}

int tracker_fd(const struct tracker *tracker)
{
	return ring_buffer__epoll_fd(tracker->ring);
}

static int share_maps(struct tracker *tracker, struct bpf_object *object)
{
	struct bpf_map *map;

	bpf_object__for_each_map(map, object) {
		if (strncmp(bpf_map__name(map), "ss_", 3) != 0)
			continue;

		int fd = bpf_object__find_map_fd_by_name(tracker->bpf->obj, bpf_map__name(map));
		int error = fd < 0 ? fd : bpf_map__reuse_fd(map, fd);

		if (error)
			return error;
	}
	return 0;
}

void tracker_allow_stacks(struct tracker *tracker)
{
	tracker->with_stacks = true;
}

int tracker_load_source(struct tracker *tracker, struct bpf_object_skeleton *skeleton,
			enum method method)
{
	int error = share_maps(tracker, *skeleton->obj);
	struct bpf_map *stacks = bpf_object__find_map_by_name(*skeleton->obj, ".rodata.stacks");

	if (!error && stacks)
		error = bpf_map__set_initial_value(stacks, &tracker->with_stacks, sizeof(bool));
	programs_choose(*skeleton->obj, method);
	if (!error)
		error = bpf_object__load_skeleton(skeleton);
	return error ? error : programs_attach(skeleton, &tracker->dispatch);
}

static size_t array_bytes(const struct bpf_map *map)
{
	return (size_t)bpf_map__value_size(map) * bpf_map__max_entries(map);
}

void *tracker_map_array(const struct tracker *tracker, const char *name)
{
	const struct bpf_map *map = tracker_map(tracker, name);
	void *memory = mmap(NULL, array_bytes(map), PROT_READ | PROT_WRITE, MAP_SHARED,
			    bpf_map__fd(map), 0);

	return memory == MAP_FAILED ? NULL : memory;
}

void tracker_unmap_array(const struct tracker *tracker, const char *name, volatile void *memory)
{
	if (memory)
		munmap((void *)memory, array_bytes(tracker_map(tracker, name)));
}

uint32_t tracker_slot(const struct tracker *tracker, const struct process *process)
{
	return (uint32_t)(process->shared - tracker->slots);
}

static int load(struct tracker *tracker)
{
	struct tracker_bpf *bpf = tracker->bpf = tracker_bpf__open();

	if (!bpf)
		return -errno;
	bpf->rodata->mode = tracker->target->mode;
	bpf->rodata->is_whole_job = tracker->target->job && !strchr(tracker->target->job, '.');
	bpf->rodata->slot_count = tracker->limits.processes;
	bpf_map__set_max_entries(bpf->maps.target_cgroups,
				 (__u32)tracker->target->cgroup_count + 1);
	bpf_map__set_max_entries(bpf->maps.ss_processes, tracker->limits.processes);
	bpf_map__set_max_entries(bpf->maps.ss_steps, tracker->limits.processes);
	bpf_map__set_max_entries(bpf->maps.ss_python, tracker->limits.processes);
	bpf_map__set_max_entries(bpf->maps.ss_ring, tracker->limits.ring_bytes);
	bpf_map__set_max_entries(bpf->maps.ss_stack_ring,
				 MAX(tracker->limits.stack_ring_bytes, (__u32)getpagesize()));
	bpf_program__set_autoload(bpf->progs.on_cgroup_move,
				  tracker->target->mode == TARGET_CGROUP);

	int error = tracker_bpf__load(bpf);

	if (error)
		return error;
	tracker->dispatch = (struct dispatch){
		.hooks = { { bpf->progs.later_enter,
			     &bpf->links.later_enter,
			     bpf->maps.enter_programs,
			     { NULL } },
			   { bpf->progs.later_exit,
			     &bpf->links.later_exit,
			     bpf->maps.exit_programs,
			     { NULL } } },
		.routes = &bpf->bss->routes,
	};
	tracker->control = tracker_map_array(tracker, "ss_control");
	tracker->slots = tracker_map_array(tracker, "ss_processes");
	if (!tracker->control || !tracker->slots)
		return -errno;
	tracker->ring = ring_buffer__new(bpf_map__fd(bpf->maps.ss_ring), on_record, tracker, NULL);
	if (!tracker->ring)
		return -errno;

	void *positions = mmap(NULL, ring_positions_bytes(), PROT_READ, MAP_SHARED,
			       bpf_map__fd(bpf->maps.ss_ring), 0);

	if (positions == MAP_FAILED)
		return -errno;
	tracker->ring_positions = positions;
	tracker->control->wake_bytes = tracker->limits.ring_bytes / 4;
	error = program_run(bpf->progs.locate_self);
	for (size_t i = 0; i < tracker->target->cgroup_count && !error; i++) {
		bpf->bss->cgroup_fd = tracker->target->cgroup_fds[i];
		bpf->bss->cgroup_is_traced =
			i < tracker->target->cgroup_count - tracker->target->foreign_count;
		error = program_run(bpf->progs.add_cgroup);
	}
	return error ? error : programs_attach(bpf->skeleton, NULL);
}

struct tracker *tracker_try(const struct target *target, struct tracker_limits limits,
			    struct tracker_listener listener, char **refusal)
{
	struct tracker *tracker = alloc_zeroed(1, sizeof(*tracker));

	*tracker = (struct tracker){ .target = target,
				     .limits = limits,
				     .roster = { .listener = listener,
						 .identifier = identifier_new() } };

	int error = load(tracker);

	if (!error)
		return tracker;
	if (error == -EPERM)
		*refusal = alloc_string(
			"the kernel does not permit BPF tracing; run as root on the host, or in a "
			"privileged container, with lockdown off");
	else if (error == -ENOMEM)
		*refusal = alloc_string(
			"no memory for the BPF maps; lower --ring-size or --max-processes");
	else
		*refusal = alloc_printf(
			"the kernel rejected the tracker (%s); stepscope needs Linux 6.1 or later, "
			"and "
			"--verbose shows the kernel's reason",
			strerror(-error));
	tracker_close(tracker);
	return NULL;
}

struct tracker *tracker_open(const struct target *target, struct tracker_limits limits,
			     struct tracker_listener listener)
{
	char *refusal = NULL;
	struct tracker *tracker = tracker_try(target, limits, listener, &refusal);

	if (!tracker)
		message("%s", refusal);
	free(refusal);
	return tracker;
}

void tracker_close(struct tracker *tracker)
{
	if (!tracker)
		return;
	roster_forget_all(&tracker->roster);
	ring_buffer__free(tracker->ring);
	if (tracker->ring_positions)
		munmap((void *)tracker->ring_positions, ring_positions_bytes());
	tracker_unmap_array(tracker, "ss_control", tracker->control);
	tracker_unmap_array(tracker, "ss_processes", tracker->slots);
	tracker_bpf__destroy(tracker->bpf);
	identifier_free(tracker->roster.identifier);
	free(tracker);
}
