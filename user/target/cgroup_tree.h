/* The cgroups of every mounted hierarchy, and who is in them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

struct cgroup_node {
	char *folder;
	char *path; /* within its hierarchy, as the host names it */
};

/* A parent comes before its children. */
struct cgroup_tree {
	struct cgroup_node *nodes;
	size_t count, capacity;
	bool has_root; /* false in a container that has only its own cgroup mounted */
};

struct cgroup_members {
	pid_t *pids; /* without stepscope; one may be listed once for each hierarchy */
	size_t count, capacity;
	bool has_hidden; /* outside stepscope's PID namespace */
	bool has_self;
};

void cgroup_tree_read(struct cgroup_tree *tree);
/* Only the topmost cgroup of each mount. */
void cgroup_tree_read_tops(struct cgroup_tree *tree);

/* Appends the cgroup at `folder`, whose path is `path`, and all below it. */
void cgroup_tree_add(struct cgroup_tree *tree, const char *folder, const char *path);

/* Appends, alone, each cgroup of `tree` that has this path and is not in `chosen` yet. */
void cgroup_tree_pick(struct cgroup_tree *chosen, const struct cgroup_tree *tree, const char *path);
void cgroup_tree_clear(struct cgroup_tree *tree);

/* Appends the processes in a cgroup and below it. `pids` is the caller's to free(). */
void cgroup_members_add(struct cgroup_members *members, const char *folder);

/*
 * The host's path of the root of stepscope's cgroup namespace, to free(). NULL where that is the
 * host's own, or where no mount reaches above it.
 */
char *cgroup_namespace_root(void);
