/* Where a process stands in its job and on its host. */
#pragma once

#include <sys/types.h>

/* An unknown number is negative, and unknown text NULL. */
struct identity {
	int rank, local_rank, world_size;
	char *cgroup;
	char *job;
	char *container, *container_name;
	char *pod, *pod_namespace;
};

/* Remembers what the container runtimes' state files said. */
struct identifier;

struct identifier *identifier_new(void);
void identifier_free(struct identifier *identifier);

/*
 * Overwrites `identity`. It is quick enough for thousands of processes a second, but the
 * environment is read under the process's mmap lock, so it waits for a mapping call that is under
 * way.
 */
void identity_read(struct identifier *identifier, pid_t pid, struct identity *identity);
/* Only the cgroup and the container, which never waits for the process. */
void identity_read_cgroup(struct identifier *identifier, pid_t pid, struct identity *identity);
void identity_copy(struct identity *to, const struct identity *from);
void identity_clear(struct identity *identity);
