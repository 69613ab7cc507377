/* Ranks the user's own lines by a measure. Stacks with the same label are one line. */
#pragma once

#include "analysis/profile.h"

#define BRANCHES_KEPT 3

/* A part of a line's amount, by the frame that it came through. */
struct branch {
	struct site_frame frame; /* only its function, file, line and module */
	uint64_t amount;
};

/* The largest first. */
struct branches {
	struct branch items[BRANCHES_KEPT];
	size_t count;
};

struct top_site {
	const struct site_frame *label;
	struct figures figures;
	uint64_t amount, estimated;  /* of the measure, and the part whose stack was inferred */
	size_t threads;		     /* 0 where some rows name none, or there were too many */
	size_t stacks;		     /* distinct ones */
	const struct site *heaviest; /* of them */
	struct branches callers;     /* the nearest that tell its stacks apart, if any do */
	struct branches callees;     /* the innermost functions, where they are not the label's */
};

struct top_sites {
	struct top_site *items; /* to free(); the largest first */
	size_t count;
	size_t all; /* lines that have some of the measure */
	struct coverage coverage;
};

struct top_sites top_sites_of(const struct profile *profile, enum measure_id measure, size_t limit);
