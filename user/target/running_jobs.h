/* Which Slurm jobs run on this node, from the cgroup tree and without privileges. */
#pragma once

#include "target/cgroup_tree.h"

struct running_jobs;

/* Takes over `hierarchies`, which lists only the top of each, and has a first look. */
struct running_jobs *running_jobs_new(struct cgroup_tree *hierarchies);
void running_jobs_free(struct running_jobs *jobs);

/* Readable when a cgroup has been made where jobs get theirs; then call the next. May be -1. */
int running_jobs_fd(const struct running_jobs *jobs);
void running_jobs_notice(struct running_jobs *jobs);

/*
 * Ends an interval, and returns whether a job ran at any time in it. `names` gets theirs, sorted
 * and separated by commas, to free(); or NULL, also where a job left before its name was seen.
 */
bool running_jobs_turn(struct running_jobs *jobs, char **names);

/* The name of the job in which a cgroup lies, to free(); or NULL. */
char *running_jobs_name(const struct running_jobs *jobs, const char *path);
