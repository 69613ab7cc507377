/*
 * What made a step of one rank longer than that rank's median step.
 *
 * No millisecond is given to two causes, and the causes and the unexplained rest add up to the
 * excess. docs/time-findings.md has the method.
 */
#pragma once

#include "analysis/cluster/cluster.h"
#include "analysis/time/gpu_history.h"
#include "analysis/time/usual_step.h"
#include "analysis/totals.h"

/* X(identifier, name, words) */
/* clang-format off */
#define STEP_CAUSES(X) \
	X(DATA_LOADING, "data_loading", "loading data") \
	X(COLLECTIVE, "collective", "in collectives") \
	X(SYNCHRONISATION, "synchronisation", "waiting for the device") \
	X(THROTTLING, "gpu_throttling", "on a throttled GPU") \
	X(IOCTL, "ioctl", "in ioctls") \
	X(CPU_WAIT, "waiting_for_cpu", "waiting for a CPU") \
	X(FAULTS, "faults", "in page faults") \
	X(ASLEEP, "asleep", "asleep") \
	X(COMPUTING, "computing", "running on a CPU")
/* clang-format on */

enum step_cause {
#define STEP_CAUSE_ID(identifier, name, words) CAUSE_##identifier,
	STEP_CAUSES(STEP_CAUSE_ID)
#undef STEP_CAUSE_ID
	STEP_CAUSE_COUNT
};

struct step_share {
	enum step_cause cause;
	int64_t ns; /* above 0 */
	bool is_estimate;
};

struct step_blame {
	int64_t median_ns;
	int64_t excess_ns; /* below 0 for a faster step, which has no shares */
	int64_t unexplained_ns;
	struct step_share shares[STEP_CAUSE_COUNT]; /* the largest first */
	size_t share_count;
	const struct throttling *throttling; /* with CAUSE_THROTTLING */
};

/* A rank's median step. */
struct step_baseline;

/* Reads all the rank's steps: make one for many blames. NULL with fewer than 3 whole steps. */
struct step_baseline *step_baseline_new(const struct totals *totals,
					const struct cluster_rank *rank);
void step_baseline_free(struct step_baseline *baseline);

const struct usual_step *step_baseline_usual(const struct step_baseline *baseline);
int64_t step_baseline_duration_ns(const struct step_baseline *baseline);

/* The median of one counter of the step row, or CLUSTER_UNKNOWN. */
int64_t step_baseline_counter(const struct step_baseline *baseline, enum column_id column);

/* False for a partial, estimated or summarised row, and for a NULL baseline. Cheap. */
bool step_blame(const struct step_baseline *baseline, const struct cluster_step *step,
		struct step_blame *blame);

const char *step_cause_name(enum step_cause cause);  /* waiting_for_cpu */
const char *step_cause_words(enum step_cause cause); /* waiting for a CPU */
