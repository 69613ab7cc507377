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
	size_t foreign_count; /* the last so many of those lie within the others, and are left out
			       */
	char *description;
};

/* Checks that the target exists and holds on to it. Prints why not and returns -1 otherwise. */
int target_open(struct target *target);
void target_close(struct target *target);

/* Whether all that was named has gone. A process's descendants may still be running. */
bool target_has_ended(const struct target *target);
