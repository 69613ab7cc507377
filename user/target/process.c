/* One program image of one traced process. */
#include "target/process.h"

#include <stdlib.h>
#include <string.h>

#include "model/alloc.h"
#include "target/procfs.h"

/* A job has one path under v2. Under v1 it is in the hierarchy that says most about it. */
static char *read_cgroup(int pid)
{
	char *text = procfs_read(NULL, "/proc/%d/cgroup", pid), *rest = text;
	const char *best = NULL;

	for (char *line; (line = strsep(&rest, "\n"));) {
		const char *controllers = strchr(line, ':');
		const char *path = controllers ? strchr(controllers + 1, ':') : NULL;

		if (path && (!best || strlen(path + 1) >= strlen(best)))
			best = path + 1;
	}

	char *cgroup = best ? alloc_string(best) : NULL;

	free(text);
	return cgroup;
}

struct process *process_new(volatile struct traced_process *shared)
{
	struct process *process = alloc_zeroed(1, sizeof(*process));

	process->shared = shared;
	process->key = shared->key;
	process->parent_key = shared->parent_key;
	process->pid = (int)shared->pid;
	process->ns_pid = (int)shared->ns_pid;
	process->origin = shared->origin;
	process->start_ns = (int64_t)shared->start_ns;
	for (size_t i = 0; i < sizeof(shared->comm); i++)
		process->comm[i] = shared->comm[i];

	if (shared->state == PROCESS_LIVE)
		process->cgroup = read_cgroup(process->pid);
	/* If it has ended meanwhile, the PID may have been another's. */
	if (shared->state != PROCESS_LIVE) {
		free(process->cgroup);
		process->cgroup = NULL;
	}
	return process;
}

void process_free(struct process *process)
{
	if (!process)
		return;
	free(process->cgroup);
	free(process);
}

const char *process_origin_name(const struct process *process)
{
	static const char *const names[] = {
		[ORIGIN_ATTACH] = "attach",
		[ORIGIN_FORK] = "fork",
		[ORIGIN_EXEC] = "exec",
		[ORIGIN_MOVED] = "moved",
	};

	return names[process->origin];
}
