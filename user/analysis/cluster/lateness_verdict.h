/* Tells stragglers from noise, which moves between ranks. */
#pragma once

#include "analysis/cluster/lateness.h"

struct verdict {
	bool is_straggler;
	size_t compared;    /* columns in which its lateness is known */
	double compared_ns; /* their time */
	/* These are a straggler's. */
	double level_ns; /* from which a column counts as late */
	size_t late;	 /* such columns */
	double late_ns;	 /* its lateness in them */
};

/* By rank, to free(). `threshold` is the least lateness, as a share of the time. */
struct verdict *lateness_verdicts(const struct lateness *lateness, double threshold);
