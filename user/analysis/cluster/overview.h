/* The merged model in short, for the outputs. */
#pragma once

#include "analysis/cluster/cluster.h"

/* Any of these may be CLUSTER_UNKNOWN, but for `complete`. */
struct rank_steps {
	int64_t first, last; /* aligned */
	/* These cover the steps that all aligned ranks share, if it is one and there are any. */
	int64_t complete, mean_ns;
	int64_t waiting_ns; /* a step's mean in collectives and in waits for the device */
};

struct rank_steps rank_steps_of(const struct cluster_rank *rank);

/* How many jobs have several recorded ranks. They come first. */
size_t cluster_parallel_jobs(const struct cluster *cluster);

/* Global ranks as 0-3,8, cut short with "..." near `width`. Text to free(), or NULL for none. */
char *job_unrecorded_ranks(const struct cluster_job *job, size_t width);
char *group_global_ranks(const struct cluster_group *group, size_t width);
