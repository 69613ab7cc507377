/* Finds a process's channel, and maps it only if that is safe. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "inject/layout.h"

enum channel_fault {
	CHANNEL_FINE,
	CHANNEL_NO_LIBRARY,
	CHANNEL_NOT_MADE,  /* though the library is there */
	CHANNEL_LOADING,   /* the library has yet to start */
	CHANNEL_NOT_READY, /* there may be one later */
	CHANNEL_FORBIDDEN,
	CHANNEL_OTHER_VERSION,
	CHANNEL_TAKEN,
	CHANNEL_FAULTS
};

/* Leaves an O_PATH descriptor in `fd` if all is fine. */
enum channel_fault channel_file_find(pid_t pid, int *fd);

/* Whether it is a channel of this version that `ns_pid` made; 0 for any. Copies its first fields.
 */
enum channel_fault channel_file_examine(int fd, pid_t ns_pid, struct channel_header *header);

/* After that. The mapping holds a lock against other tracers, which ends with this process. */
enum channel_fault channel_file_map(int fd, struct channel_memory **memory);
void channel_file_unmap(struct channel_memory *memory);

/* Whether the process can reach our socket, which lies in one network namespace. */
bool channel_can_be_handed_over(pid_t pid);

/* What to add to the job's CLOCK_MONOTONIC for ours. `pid` is 0 for one that has ended. */
int64_t channel_clock_offset_ns(pid_t pid, const struct channel_header *header);
