/*
 * How late each rank of a job was for its collectives, step by step.
 *
 * A rank is late by the lesser of two times: how long a collective was held up until it came, and
 * how much less it waited, in all its calls, than the usual rank of that group. The second needs no
 * clock, and clears a rank that came late because it had been waiting for another.
 */
#pragma once

#include "analysis/cluster/cluster.h"
#include "analysis/totals.h"

/* What a rank's lateness rests on. */
enum lateness_basis {
	LATENESS_BLOCKING, /* the times of blocking collectives */
	LATENESS_SYNC,	   /* when it enqueued them, and how long it then waited */
	LATENESS_ENQUEUE,  /* only when it enqueued them */
	LATENESS_DEVICE,   /* the times of their kernels */
};

/* The group in which a rank was latest. */
struct lateness_origin {
	const struct cluster_group *group; /* NULL where it was compared in none */
	enum lateness_basis basis;
	double balance_ns; /* its lateness there, less its earliness */
};

/*
 * A column is an aligned step. For a job without steps, or with summarised ones, it is a period of
 * time. Of a very long job, only the latest steps have one. Ranks are numbered as in `job->ranks`.
 */
struct lateness {
	const struct cluster_job *job;
	size_t columns; /* 0 where there is nothing to compare; the arrays are then NULL */
	bool is_by_step;
	int64_t first_step;		 /* by step: of column 0 */
	int64_t start_ns, period_ns;	 /* else: on the common clock */
	double *duration_ns;		 /* by column; 0 where no rank has it */
	struct lateness_origin *origins; /* by rank */

	/* By rank and column; NAN where unknown. */
	float *late_ns;
	float *waited_ns;	 /* in communication, and for a device */
	float *device_waited_ns; /* in which its devices only communicated; NULL for periods */
};

static inline const float *lateness_waits(const struct lateness *lateness,
					  enum lateness_basis basis)
{
	return basis == LATENESS_DEVICE ? lateness->device_waited_ns : lateness->waited_ns;
}

struct lateness lateness_of(const struct totals *totals, const struct cluster_job *job);
void lateness_clear(struct lateness *lateness);

/* What lateness_of() cannot compare. */
struct lateness_gaps {
	size_t unrelated_jobs;	  /* no two ranks share a group */
	size_t enqueueing_groups; /* this and the next only where the columns are periods */
	size_t incomplete_ranks;
};

void lateness_add_gaps(struct lateness_gaps *gaps, const struct cluster_job *job);

static inline size_t lateness_cell(const struct lateness *lateness, size_t rank, size_t column)
{
	return rank * lateness->columns + column;
}

/* The place of one of the job's ranks in `job->ranks`. */
static inline size_t lateness_place(const struct lateness *lateness,
				    const struct cluster_rank *rank)
{
	return rank->index - lateness->job->ranks[0]->index;
}
