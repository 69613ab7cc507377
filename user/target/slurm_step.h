/* The parts of a Slurm job's cgroup that are not the job's work, such as stepscope's own step. */
#pragma once

#include "target/cgroup_tree.h"

/*
 * Appends to `foreign` the cgroups of `tree`, below one of `chosen`, that hold slurmstepd or a step
 * that only runs stepscope.
 */
void slurm_step_pick_foreign(struct cgroup_tree *foreign, const struct cgroup_tree *tree,
			     const struct cgroup_tree *chosen);

/*
 * Where stepscope runs in a Slurm job, its memory counts towards the job's limit. This makes it the
 * first to be killed there. Prints why and returns false if the job has too little to spare.
 */
bool slurm_step_spare_job(const struct cgroup_tree *tree);
