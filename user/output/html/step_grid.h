/* A job's steps in as many columns as a chart can show, and those that the page keeps in full. */
#pragma once

#include "analysis/cluster/cluster.h"
#include "output/chart/chart.h"

#define STEP_COLUMNS 200
#define STEP_RANKS_KEPT 64 /* of one step */

/* The slowest complete step of some, on the rank where it took longest. */
struct slowest_step {
	const struct cluster_rank *rank; /* NULL where there is none */
	int64_t number;			 /* aligned */
	double duration_ns;
};

struct step_grid {
	const struct cluster_job *job;
	struct chart_span span;
	struct slowest_step columns[STEP_COLUMNS];
	bool has_summaries;

	/* By rank and column, the greatest; NULL for one rank or too many. */
	double *duration_ns;
	double *own_ns;	    /* less the waits; also NULL where no step tells of any */
	double *compute_ns; /* on a device; NAN where that was not timed */

	int64_t *kept; /* aligned numbers, ascending */
	size_t kept_count;
	bool keeps_all;
};

/* Of the first job with a complete step, or `job` is NULL. The `wanted` steps are kept too. */
void step_grid_fill(struct step_grid *grid, const struct cluster *cluster, const int64_t *wanted,
		    size_t wanted_count);
void step_grid_clear(struct step_grid *grid);

bool step_is_complete(const struct cluster_step *step);

/* These give the mean of a summarised row's steps, and NAN where unknown. */
double step_amount(const struct cluster_step *step, enum column_id column);
double step_waiting_ns(const struct cluster_step *step); /* in communication, and for a device */
