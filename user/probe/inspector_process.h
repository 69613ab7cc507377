/* Starts and ends the inspector's child. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

/* Start from zeroes. */
struct inspector_process {
	pid_t pid; /* 0 when there is none */
	int socket;
	int64_t busy_ns; /* the caller adds the time that it has waited for replies */
};

/* Leaves a child that is ready for a request, and returns 0; or returns a negative errno. */
int inspector_process_ensure(struct inspector_process *process);

/* Returns the child's wait status, or -1 if it is not known. */
int inspector_process_end(struct inspector_process *process);
