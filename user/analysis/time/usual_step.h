/* The median of each counter of a rank's steps. */
#pragma once

#include "analysis/cluster/cluster.h"

enum usual_rows {
	USUAL_OF_SINGLE_STEPS, /* that are whole, and not estimated */
	USUAL_OF_ALL_ROWS,     /* but partial ones; a summarised row gives its mean */
};

struct usual_step {
	size_t rows;
	double steps, total_ns; /* of those rows */
	double spread_ns;	/* of single steps: the median distance from the median duration */
	double values[COL_COUNT]; /* NAN where most rows lack it */
	bool is_estimated;	  /* some row is */
};

void usual_step_of(struct usual_step *usual, const struct cluster_rank *rank, enum usual_rows rows);

static inline bool step_is_single(const struct cluster_step *step)
{
	return step->steps == 1 && !step->is_partial && !step->is_estimated &&
	       step->duration_ns > 0;
}

/* A time that is absent because the process never showed it is no time. */
static inline double usual_or_0(const struct usual_step *usual, enum column_id column)
{
	return usual->values[column] > 0 ? usual->values[column] : 0;
}
