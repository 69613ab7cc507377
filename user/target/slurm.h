/* Which cgroups the argument of --job means. */
#pragma once

#include "target/cgroup_tree.h"

/*
 * Picks those of JOB[_TASK][.STEP] from `tree`, and returns what they are. With none picked, the
 * text is the cause and the remedy instead. It is the caller's to free().
 */
char *slurm_choose(struct cgroup_tree *chosen, const struct cgroup_tree *tree, const char *name);
