/* What a rank's step rows do not say: its lines, its calls by name, and the state of its GPU. */
#pragma once

#include "analysis/cluster/cluster.h"
#include "analysis/totals.h"

/* A line of the stepping thread. `frame` is NULL where there is none to name. */
struct context_line {
	const struct site_frame *frame;
	double ns;
};

/* The calls of one name. `name` is NULL where there are none, and empty for unnamed kernels. */
struct context_calls {
	const char *name;
	double calls, timed, ns;
};

/* Whether the rank has cpu_sample or blocked rows. */
bool context_has_lines(const struct totals *totals, const struct cluster_rank *rank);

/* The line with the most time in all, on a CPU and asleep. */
struct context_line context_heaviest_line(const struct totals *totals,
					  const struct cluster_rank *rank);

/* The line whose time in the step is furthest above its mean in the rank's `steps` steps. */
struct context_line context_line_of_step(const struct totals *totals,
					 const struct cluster_rank *rank,
					 const struct cluster_step *step, double steps);

/*
 * Sums of the rank's launch rows (by kernel, only a runtime's), or sync or copy rows (by function).
 * `top` gets the name with the most launches, or the most time.
 */
struct context_calls context_calls(const struct totals *totals, const struct cluster_rank *rank,
				   enum kind_id kind, struct context_calls *top);

/*
 * An ioctl or a range that ended in one of the step's intervals, fits in the step, and took at
 * least `least_ns` more than it does in a usual one. Of several, the shortest, which is the
 * innermost.
 */
struct context_calls context_long_call(const struct totals *totals, const struct cluster_rank *rank,
				       const struct cluster_step *step, enum kind_id kind,
				       double least_ns, double steps);

/* See gpu_history.h. NULL where the rank's GPU is not known. */
const struct gpu_history *context_gpu(const struct totals *totals, const struct cluster_rank *rank);
