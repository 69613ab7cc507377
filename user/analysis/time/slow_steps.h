/* Finds a job's slow steps, and for each the rank that caused it. */
#pragma once

#include "analysis/time/step_blame.h"

#define SLOW_FEWEST_STEPS 8
#define CAUSE_UNEXPLAINED STEP_CAUSE_COUNT

struct slow_step {
	const struct cluster_rank *rank; /* that lost the most time by itself */
	int64_t number;			 /* aligned, where the rank's steps are */
	size_t index;			 /* for cluster_step_at() */
	enum step_cause cause;		 /* the largest, or CAUSE_UNEXPLAINED */
	int64_t excess_ns;
	int64_t own_ns;	 /* the part of it that was no wait for another rank */
	size_t culprits; /* ranks that lost about as much by themselves; 0 if all only waited */
	size_t waiters;	 /* the others for which it was slow */
	double job_ns, steps; /* all of the rank's single steps */
	bool stands_out;      /* from the usual spread by itself; else it is half as far out */
};

struct slow_steps {
	struct slow_step *items; /* by number */
	size_t count, capacity;
};

/* Of the job's aligned ranks together, or with `alone` of that rank. `items` is to free(). */
struct slow_steps slow_steps_of(const struct totals *totals, const struct cluster_job *job,
				const struct cluster_rank *alone);

static inline bool rank_is_aligned(const struct cluster_rank *rank)
{
	return rank->step_shift != CLUSTER_UNKNOWN && rank->alignment != ALIGN_NONE;
}
