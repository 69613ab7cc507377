/* The time that overlapping pieces of work cover, in constant memory. */
#pragma once

#include "source/device/work.h"
#include "source/trace.h"

struct device_figures {
	int64_t busy_ns, idle_ns, compute_ns, communication_ns, overlap_ns;
};

struct coverage {
	int64_t total_ns, reach_ns;
};

/* Start from zeroes. */
struct occupancy {
	struct coverage busy, compute, communication, either;
	int64_t first_ns;
};

/* Work must come in order of `start_ns`, which may be later than the work's own. */
void occupancy_add(struct occupancy *occupancy, const struct work *work, int64_t start_ns);

/* The figures up to a time before which all work has been added, and after which none; no idle. */
struct device_figures occupancy_until(const struct occupancy *occupancy, int64_t time_ns);

/* The figures from the first start to the last end. */
struct device_figures occupancy_whole(const struct occupancy *occupancy);

/* Saturates. */
void figures_add(struct device_figures *sum, const struct device_figures *part);
void row_set_figures(struct row *row, const struct device_figures *figures);

/* Of amounts that are not negative. */
static inline int64_t saturating_sum(int64_t a, int64_t b)
{
	return a > INT64_MAX - b ? INT64_MAX : a + b;
}
