/* Which cgroups the argument of --job means. */
#pragma once

#include "target/cgroup_tree.h"
#include "target/ranks.h"

/*
 * Picks those of JOB[_TASK][.STEP] from `tree`, and returns what they are. With none picked, the
 * text is the cause and the remedy instead. It is the caller's to free().
 */
char *slurm_choose(struct cgroup_tree *chosen, const struct cgroup_tree *tree, const char *name);

/* What the processes in a job's cgroup have been told. `job` is negative where none says. */
struct ranks slurm_ask_members(const char *folder);
