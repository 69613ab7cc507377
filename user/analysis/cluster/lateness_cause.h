/* What a straggler did in the steps in which it was late, beside what its peers did. */
#pragma once

#include "analysis/cluster/lateness_verdict.h"

enum lateness_state {
	LATE_ON_CPU,
	LATE_WAITING_FOR_CPU,
	LATE_BLOCKED,
	LATE_UNKNOWN,
};

/* Means of a step, NAN where unknown. That of the peers is the median peer's. */
struct contrast {
	double own, peers;
};

struct lateness_cause {
	struct contrast counters[COL_COUNT]; /* of step rows: those in `lateness_counters` */
	enum lateness_state state;	     /* in which it spent the delay */
	enum column_id phase;		     /* that took the delay; COL_COUNT where none did */
	bool is_device_slow; /* its kernels took the delay, so the host explains nothing */
	bool is_faulting, has_more_ioctls, has_more_launches, has_more_tokens;
	bool has_profile;
	const struct site_frame *line; /* where it spent most time beyond its peers; or NULL */
	enum measure_id line_measure;  /* MEASURE_CPU or MEASURE_BLOCKED */
};

extern const enum column_id lateness_counters[];
extern const size_t lateness_counter_count;

void lateness_explain(struct lateness_cause *cause, const struct totals *totals,
		      const struct lateness *lateness, const struct verdict *verdicts, size_t rank);
