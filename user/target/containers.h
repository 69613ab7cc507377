/* The containers that the runtimes' and engines' state files describe. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* All but `id` may be NULL. */
struct container {
	char *id; /* 64 digits from an engine; any name from crun, runc or ctr */
	char *name, *pod, *pod_namespace;
	char *cgroup;
	char *state_folder; /* crun's or runc's, which exists only while it is started */
};

/* Zeroed, it is an empty list of this machine's. Adding to it moves its items. */
struct containers {
	const char *root; /* a folder to take for "/", or NULL */
	struct container *items;
	size_t count, capacity;
};

/* The container with this ID of 64 digits, added with whatever is known about it if it is new. */
struct container *containers_get(struct containers *containers, const char *id);

/* Adds the started containers that have other IDs, which no cgroup's name reveals. */
void containers_add_named(struct containers *containers);

/* Adds all, stopped ones included. */
void containers_add_all(struct containers *containers);

void containers_forget(struct containers *containers, const struct container *container);
void containers_clear(struct containers *containers);
