/* Says on the rows of the node's counters which Slurm jobs and containers they serve. */
#pragma once

#include "model/row.h"
#include "target/running_jobs.h"

struct job_labels;

/* `jobs` stays the caller's. */
struct job_labels *job_labels_new(struct running_jobs *jobs);
void job_labels_free(struct job_labels *labels);

/* Before each interval's rows. */
void job_labels_turn(struct job_labels *labels);

/*
 * Sets `job` and `container`, to texts that last until the next call. Returns whether a job ran on
 * the node in this interval: one of Slurm's, or a container that uses a GPU.
 */
bool job_labels_set(struct job_labels *labels, struct row *row);
