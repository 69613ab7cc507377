/* The mounted file systems that hold data, each once. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MAX_MOUNTS 256

struct mount {
	uint64_t number;	/* the kernel's mount ID */
	const char *superblock; /* major:minor */
	const char *path, *type, *source;
	bool is_read_only; /* the file system, and not only this mount of it */
	bool is_part;	   /* a bind mount of a folder within the file system */
};

/* Start from zeroes. */
struct mounts {
	struct mount items[MAX_MOUNTS];
	size_t count;
	bool overflowed;
	char *text; /* what the items point into */
};

void mounts_read(struct mounts *mounts, const char *root);
void mounts_clear(struct mounts *mounts);

const struct mount *mounts_find(const struct mounts *mounts, const char *path);
bool mount_is_nfs(const struct mount *mount);

/* Whether its driver is known to answer from memory. */
bool mount_is_local(const struct mount *mount);

/* Undoes the kernel's \040 and the like, in place. */
char *mount_unescape(char *text);
