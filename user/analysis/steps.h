/* The totals of steps, per boundary function over all processes. */
#pragma once

#include "analysis/durations.h"
#include "analysis/tally.h"

struct step_total {
	struct entry entry; /* boundary, and the sums behind step_mean() */
	uint64_t complete, partial;
	bool forward_inferred;	      /* in any step */
	struct durations durations;   /* of the complete steps */
	uint64_t measured[COL_COUNT]; /* the steps that each sum covers */
};

void steps_init(struct tally *steps);
void steps_add(struct tally *steps, const struct row *row);

/* A counter's mean per step. False where no step measured it. */
bool step_mean(const struct step_total *total, enum column_id column, double *mean);
