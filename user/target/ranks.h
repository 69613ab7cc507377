/* What launchers tell a process about its place in a job, through its environment. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

/* Numbers only, so that no text of an environment can travel on. An unknown one is negative. */
struct ranks {
	int rank, local_rank, world_size;
	int job, array_job, array_task; /* Slurm's */
};

/* `environment` is as /proc has it: each NAME=VALUE ends with a NUL. A cut one is ignored. */
struct ranks ranks_parse(const char *environment, size_t size);

/* Whether these arguments, in the same form, are a launcher's, whose rank is only inherited. */
bool ranks_is_launcher(const char *arguments, size_t size);

/* Both, for a thread that is alive. Returns false, and unknown numbers, without an environment. */
bool ranks_read(pid_t pid, pid_t tid, struct ranks *ranks);
