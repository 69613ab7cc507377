/* Opens for reading the very file that a descriptor, an O_PATH one too, stands for. */
#pragma once

#include <fcntl.h>
#include <stdio.h>

/* Returns a new descriptor, or -1 with errno set. It does not wait for the owner of a lease. */
static inline int reopen_to_read(int fd)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	return open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
}
