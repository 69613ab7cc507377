/* Where a process stands in its job and on its host. Nothing else of its environment is read out.
 */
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

/* Never waits for the process, and is quick enough for thousands of processes a second. */
void identity_read(struct identifier *identifier, pid_t pid, struct identity *identity);
void identity_copy(struct identity *to, const struct identity *from);
void identity_clear(struct identity *identity);
