/* Who is to be traced, as the user named them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

#include "bpf/tracker.h"

struct target {
	enum target_mode mode;
	pid_t *pids;
	size_t pid_count, pid_capacity;
	const char *cgroup, *container, *job; /* one of these names the cgroups of TARGET_CGROUP */
	char **command;

	/* Set by target_open(). */
	int *pidfds;
	int *cgroup_fds;
	size_t cgroup_count, cgroup_capacity;
	char *description;
};

/* Checks that the target exists and holds on to it. Prints why not and returns -1 otherwise. */
int target_open(struct target *target);
void target_close(struct target *target);

bool target_cgroup_removed(const struct target *target);
