/* Translates thread IDs from a job's PID namespace into stepscope's. */
#include "source/inject/thread_ids.h"

#include <stdlib.h>

#include "model/alloc.h"
#include "model/clock.h"
#include "target/procfs.h"
#include "target/threads.h"

#define MAX_THREADS 65536
/* IDs that match no thread must not keep the tracer reading for more than this part of its time. */
#define READING_PARTS 20

struct thread_id {
	int32_t job_tid;
	int tid;
	UT_hash_handle hh;
};

/* Returns the last ID on the line NSpid, or 0, and how many there are. */
static int32_t innermost_id(pid_t tid, int *depth)
{
	char *status = procfs_read(NULL, "/proc/%d/status", tid), *end;
	char *at = status ? strstr(status, "\nNSpid:") : NULL;
	int32_t id = 0;

	*depth = 0;
	for (at = at ? at + strlen("\nNSpid:") : NULL; at && *at == '\t'; at = end, ++*depth)
		id = (int32_t)strtol(at + 1, &end, 10);
	free(status);
	return id;
}

static bool learn(void *context, pid_t tid)
{
	struct thread_ids *ids = context;
	struct thread_id *id;
	int depth;
	int32_t job_tid = innermost_id(tid, &depth);

	if (!job_tid)
		return false;
	HASH_FIND(hh, ids->table, &job_tid, sizeof(job_tid), id);
	if (!id) {
		id = alloc_zeroed(1, sizeof(*id));
		id->job_tid = job_tid;
		HASH_ADD(hh, ids->table, job_tid, sizeof(job_tid), id);
	}
	id->tid = tid;
	return false;
}

int thread_ids_find(struct thread_ids *ids, const struct process *process, int32_t job_tid)
{
	struct thread_id *id;
	int depth = 0;

	if (ids->namespace == IDS_UNKNOWN) {
		if (!process->ended)
			innermost_id(process->pid, &depth);
		ids->namespace =
			depth > 1 || process->pid != process->ns_pid ? IDS_OTHER : IDS_SAME;
	}
	if (job_tid <= 0)
		return 0;
	if (ids->namespace == IDS_SAME)
		return job_tid;
	if (job_tid == process->ns_pid)
		return process->pid;
	HASH_FIND(hh, ids->table, &job_tid, sizeof(job_tid), id);

	int64_t now = id || process->ended ? 0 : monotonic_ns();

	if (now && now >= ids->next_read_ns) {
		if (HASH_COUNT(ids->table) > MAX_THREADS)
			thread_ids_clear(ids);
		threads_try(process->pid, learn, ids);
		ids->next_read_ns = now + READING_PARTS * (monotonic_ns() - now);
		HASH_FIND(hh, ids->table, &job_tid, sizeof(job_tid), id);
	}
	return id ? id->tid : 0;
}

void thread_ids_clear(struct thread_ids *ids)
{
	while (ids->table) {
		struct thread_id *id = ids->table;

		HASH_REMOVE(ids->table, id);
		free(id);
	}
}
