/* Asks the kernel where the target's pages lie now. */
#pragma once

#include "source/memory/spaces.h"

/* A page, and with `sampled` the others for which it stands. */
struct surveyed {
	struct process *process;
	struct region *region;
	int node;
	uint64_t bytes;
	bool sampled;
};

struct survey_plan {
	uint64_t pages_a_piece, pages_in_all; /* beyond these it samples */
	void *context;
	bool (*wants)(void *context, struct region *region); /* NULL for all */
	void (*found)(void *context, const struct surveyed *pages);
};

/* Drains the ring as it goes. Returns 0, or a negative errno if some pages were left out. */
long survey_run(struct trace *trace, struct spaces *spaces, struct survey_plan plan);
