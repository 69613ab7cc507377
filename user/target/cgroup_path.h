/* What the names in a cgroup's path say about its container, pod and Slurm job. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define CONTAINER_ID_DIGITS 64

/* Of the lines of /proc/PID/cgroup, the path that says most about the job, to free(); or NULL. */
char *cgroup_path_choose(const char *lines);

/* A path that is relative to a cgroup namespace with this root, as the host names it. To free(). */
char *cgroup_path_resolve(const char *root, const char *path);

bool cgroup_path_is_within(const char *path, const char *ancestor);

bool cgroup_path_is_container_id(const char *text);

/*
 * The ID of the innermost container that the path names, to free(), or NULL. `length`, if given,
 * receives that of the container's own path.
 */
char *cgroup_path_container(const char *path, size_t *length);

/* The length of the path of the Kubernetes pod that it lies in, or 0. */
size_t cgroup_path_pod(const char *path);

/* The same for a Slurm job. `job` is negative where the folder is not named after the number. */
size_t cgroup_path_job(const char *path, int *job);
