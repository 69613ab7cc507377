/* Tells whether two descriptors are the same file with the same contents. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

#include "model/clock.h"

struct file_version {
	uint64_t device, inode, size;
	int64_t changed_ns;
};

static inline struct file_version file_version_from(const struct stat *status)
{
	return (struct file_version){ status->st_dev, status->st_ino, status->st_size,
				      status->st_ctim.tv_sec * NS_PER_S + status->st_ctim.tv_nsec };
}

/* Zeroes for a bad descriptor. */
static inline struct file_version file_version_of(int fd)
{
	struct stat status;

	if (fstat(fd, &status) != 0)
		return (struct file_version){ 0 };
	return file_version_from(&status);
}

static inline bool file_version_equal(const struct file_version *a, const struct file_version *b)
{
	return a->device == b->device && a->inode == b->inode && a->size == b->size &&
	       a->changed_ns == b->changed_ns;
}
