/* Asks one mounted file system for its size and its free space, which may take for ever. */
#pragma once

#include <sys/vfs.h>

#include "source/host/mounts.h"

struct space {
	char *path;
	uint64_t mount_number;
	bool is_local;

	int error; /* ENOENT where the path no longer leads to that mount */
	struct statfs answer;
};

struct space *space_new(const struct mount *mount, const char *root);

/* These take a struct space, for a worker. */
void space_read(void *data);
void space_free(void *data);
