/* Runs a rule about every step of a rank, so that a job gets one finding, for its worst rank. */
#pragma once

#include "analysis/time/telling.h"
#include "analysis/time/usual_step.h"

#define HABIT_FEWEST_STEPS 5
/* A GPU that is this busy is not waiting for the host. */
#define BUSY_GPU 0.85
/* What stepscope adds to a call for each probe that it hits: see docs/cost.md. */
#define PROBE_HIT_NS 2000.0

struct habit_case {
	const struct totals *totals;
	const struct cluster_rank *rank;
	struct usual_step usual;
	double duration_ns;
	double utilization; /* of its GPU; NAN where unknown */
	double idle_ns;	    /* of its devices in the median step, as measured; else NAN */
};

struct habit {
	const char *rule;
	/* The time that a step likely loses: 0 where that is unknown, negative without the fault.
	 */
	double (*loss_ns)(const struct habit_case *subject);
	/* Gets `details` begun, and the words for the rank. */
	void (*describe)(const struct habit_case *subject, const char *who,
			 struct finding *finding);
	const char *phase; /* as a straggler that is late for this reason has it; or NULL */
};

void habit_check(const struct habit *habit, const struct totals *totals, struct findings *findings);

/* The median step, less data loading and the waits for the device and for other ranks. */
double habit_host_ns(const struct habit_case *subject);

/* What stepscope's probes on launches are taken to add to the median step. */
double habit_probes_ns(const struct habit_case *subject);
