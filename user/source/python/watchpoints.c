/* Puts hardware watchpoints on a process's threads, with the programs that read their hits. */
#include "source/python/watchpoints.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "bpf/python.skel.h"
#include "model/alloc.h"
#include "target/threads.h"

#define PLACE_TRIES 8

struct thread_list {
	pid_t *tids;
	size_t count, capacity;
};

struct python_bpf *watchpoints_load(struct trace *trace)
{
	struct python_bpf *bpf = python_bpf__open();

	if (!bpf)
		return NULL;
	bpf_map__set_max_entries(bpf->maps.watched, trace->settings->limits.processes);

	int error = tracker_load_source(trace->tracker, bpf->skeleton, METHOD_TRACEPOINT);

	if (!error)
		return bpf;
	python_bpf__destroy(bpf);
	errno = -error;
	return NULL;
}

void watchpoints_unload(struct python_bpf *bpf)
{
	python_bpf__destroy(bpf);
}

/*
 * Only threads inherit it. A new thread needs the registers that its creator has, so clone() cannot
 * fail for want of one; and no other program image ever runs with this address watched.
 */
static int place_one(struct watchpoints *points, pid_t tid, uint64_t address, uint32_t access,
		     const struct bpf_program *program)
{
	struct perf_event_attr attributes = {
		.type = PERF_TYPE_BREAKPOINT,
		.size = sizeof(attributes),
		.sample_period = 1,
		.bp_type = access,
		.bp_addr = address,
		.bp_len = HW_BREAKPOINT_LEN_1,
		.exclude_kernel = 1,
		.exclude_hv = 1,
		.inherit = 1,
		.inherit_thread = 1,
		.remove_on_exec = 1,
	};
	int fd = (int)syscall(SYS_perf_event_open, &attributes, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);

	if (fd < 0)
		return errno == ESRCH ? 0 : -errno;
	*ARRAY_PUSH(points->fds, points->count, points->capacity) = fd;
	return ioctl(fd, PERF_EVENT_IOC_SET_BPF, bpf_program__fd(program)) ? -errno : 0;
}

/* The counts come first: a call whose end was missed would hide the next one. */
static int place_on_thread(struct watchpoints *points, struct python_bpf *bpf, pid_t tid,
			   const struct watched_function *functions)
{
	int error = 0;

	for (size_t i = 0; i < WATCHED_FUNCTIONS && functions[i].code && !error; i++)
		error = place_one(points, tid, functions[i].code, HW_BREAKPOINT_W,
				  bpf->progs.on_reference_count);
	for (size_t i = 0; i < WATCHED_FUNCTIONS && functions[i].code && !error; i++)
		error = place_one(points, tid, functions[i].entry, HW_BREAKPOINT_RW,
				  bpf->progs.on_first_instruction);
	return error;
}

static bool list_thread(void *context, pid_t tid)
{
	struct thread_list *list = context;

	*ARRAY_PUSH(list->tids, list->count, list->capacity) = tid;
	return false;
}

static bool is_unlisted(void *context, pid_t tid)
{
	const struct thread_list *list = context;

	for (size_t i = 0; i < list->count; i++)
		if (list->tids[i] == tid)
			return false;
	return true;
}

static void close_all(struct watchpoints *points)
{
	while (points->count)
		close(points->fds[--points->count]);
}

/* A thread that starts meanwhile may inherit some watchpoints and not others. */
static int place_on_all(struct watchpoints *points, struct python_bpf *bpf, pid_t pid,
			const struct watched_function *functions)
{
	struct thread_list list = { 0 };
	int error = 0;

	threads_try(pid, list_thread, &list);
	for (size_t i = 0; i < list.count && !error; i++)
		error = place_on_thread(points, bpf, list.tids[i], functions);
	if (threads_try(pid, is_unlisted, &list))
		error = -EAGAIN;
	free(list.tids);
	if (error)
		close_all(points);
	return error;
}

/* The programs do nothing until all is in place, so no thread's calls count before another's. */
int watchpoints_place(struct watchpoints *points, struct python_bpf *bpf, uint32_t key, pid_t pid,
		      const struct watched_process *process)
{
	int error = -EAGAIN;

	for (int try = 0; try < PLACE_TRIES && error == -EAGAIN; try++)
		error = place_on_all(points, bpf, pid, process->functions);
	if (!error)
		error = bpf_map_update_elem(bpf_map__fd(bpf->maps.watched), &key, process, BPF_ANY);
	if (error)
		close_all(points);
	return error;
}

void watchpoints_remove(struct watchpoints *points, struct python_bpf *bpf, uint32_t key)
{
	if (bpf)
		bpf_map_delete_elem(bpf_map__fd(bpf->maps.watched), &key);
	close_all(points);
	free(points->fds);
	*points = (struct watchpoints){ 0 };
}

bool watchpoints_read(struct python_bpf *bpf, uint32_t key, struct watched_process *process)
{
	return bpf_map_lookup_elem(bpf_map__fd(bpf->maps.watched), &key, process) == 0;
}
