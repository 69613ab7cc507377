/* One program image of one traced process. */
#include "target/process.h"

#include <stdlib.h>

#include "model/alloc.h"

struct process *process_new(volatile struct traced_process *shared, const struct process *parent,
			    struct identifier *identifier)
{
	const struct identity unknown = { .rank = -1, .local_rank = -1, .world_size = -1 };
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

	process->identity = unknown;
	if (shared->state == PROCESS_LIVE)
		identity_read(identifier, process->pid, &process->identity);
	/* If it has ended meanwhile, what was read may be of its next image, or of another process.
	 */
	if (shared->state != PROCESS_LIVE) {
		identity_clear(&process->identity);
		process->identity = unknown;
		if (parent && process->origin == ORIGIN_FORK)
			identity_copy(&process->identity, &parent->identity);
	}
	return process;
}

void process_free(struct process *process)
{
	if (!process)
		return;
	identity_clear(&process->identity);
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
