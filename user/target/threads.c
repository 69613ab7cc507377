/* Reaches a process through any of its threads. */
#include "target/threads.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>

#include "probe/programs.h"

pid_t threads_try(pid_t pid, bool (*attempt)(void *context, pid_t tid), void *context)
{
	char path[32];
	pid_t found = 0;

	if (attempt(context, pid))
		return pid;
	snprintf(path, sizeof(path), "/proc/%d/task", pid);

	DIR *tasks = opendir(path);

	for (struct dirent *task; tasks && !found && (task = readdir(tasks));) {
		pid_t tid = (pid_t)strtol(task->d_name, NULL, 10);

		if (tid > 0 && tid != pid && attempt(context, tid))
			found = tid;
	}
	if (tasks)
		closedir(tasks);
	return found;
}

struct iteration {
	struct bpf_program *program;
	void *output;
	ssize_t size;
};

static bool iterate(void *context, pid_t tid)
{
	struct iteration *iteration = context;

	free(iteration->output);
	iteration->size = program_iterate(iteration->program, tid, &iteration->output);
	return iteration->size != 0;
}

ssize_t threads_iterate(struct bpf_program *program, pid_t pid, void **output)
{
	struct iteration iteration = { .program = program };

	threads_try(pid, iterate, &iteration);
	*output = iteration.output;
	return iteration.size;
}
