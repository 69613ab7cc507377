/* The columns of a job's lateness, and how long each rank waited in each. */
#pragma once

#include "analysis/cluster/lateness.h"

/* Fills in all but `late_ns` and `origins`. */
void lateness_measure_waits(struct lateness *lateness, const struct totals *totals);

/* False where that aligned step has no column. */
bool lateness_column(const struct lateness *lateness, int64_t step, size_t *column);

/* Adds the host time of a blocking arrival to a rank's row of columns. */
void lateness_add_wait(const struct lateness *lateness, float *row,
		       const struct cluster_match *match, const struct cluster_arrival *arrival);

/* Whether a thread of the runtime's own makes the calls, several at a time. */
bool lateness_calls_overlap(const struct cluster_group *group);

float *lateness_unknown_cells(size_t count); /* to free() */

/* Makes the columns steps; or returns false where too few ranks have a row for each. */
bool lateness_lay_out_steps(struct lateness *lateness);
