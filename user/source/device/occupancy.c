/* The time that overlapping pieces of work cover. */
#include "source/device/occupancy.h"

#include <sys/param.h>

static void cover(struct coverage *coverage, int64_t start_ns, int64_t end_ns)
{
	if (end_ns <= coverage->reach_ns)
		return;
	coverage->total_ns += end_ns - MAX(start_ns, coverage->reach_ns);
	coverage->reach_ns = end_ns;
}

/* What lies beyond the latest start has no holes. */
static int64_t covered_until(const struct coverage *coverage, int64_t time_ns)
{
	return coverage->total_ns - MAX(coverage->reach_ns - time_ns, 0);
}

void occupancy_add(struct occupancy *occupancy, const struct work *work, int64_t start_ns)
{
	if (work->end_ns < start_ns)
		return;
	if (!occupancy->first_ns)
		occupancy->first_ns = start_ns;
	cover(&occupancy->busy, start_ns, work->end_ns);
	if (work->category != DEVICE_KERNEL && work->category != DEVICE_COLLECTIVE)
		return;
	cover(work->category == DEVICE_KERNEL ? &occupancy->compute : &occupancy->communication,
	      start_ns, work->end_ns);
	cover(&occupancy->either, start_ns, work->end_ns);
}

struct device_figures occupancy_until(const struct occupancy *occupancy, int64_t time_ns)
{
	struct device_figures figures = {
		.busy_ns = covered_until(&occupancy->busy, time_ns),
		.compute_ns = covered_until(&occupancy->compute, time_ns),
		.communication_ns = covered_until(&occupancy->communication, time_ns),
	};

	figures.overlap_ns = figures.compute_ns - covered_until(&occupancy->either, time_ns) +
			     figures.communication_ns;
	return figures;
}

struct device_figures occupancy_whole(const struct occupancy *occupancy)
{
	struct device_figures figures = occupancy_until(occupancy, occupancy->busy.reach_ns);

	figures.idle_ns = occupancy->busy.reach_ns - occupancy->first_ns - figures.busy_ns;
	return figures;
}

void figures_add(struct device_figures *sum, const struct device_figures *part)
{
	sum->busy_ns = saturating_sum(sum->busy_ns, part->busy_ns);
	sum->idle_ns = saturating_sum(sum->idle_ns, part->idle_ns);
	sum->compute_ns = saturating_sum(sum->compute_ns, part->compute_ns);
	sum->communication_ns = saturating_sum(sum->communication_ns, part->communication_ns);
	sum->overlap_ns = saturating_sum(sum->overlap_ns, part->overlap_ns);
}

void row_set_figures(struct row *row, const struct device_figures *figures)
{
	row_set_integer(row, COL_DEVICE_BUSY_NS, figures->busy_ns);
	row_set_integer(row, COL_DEVICE_IDLE_NS, figures->idle_ns);
	row_set_integer(row, COL_DEVICE_COMPUTE_NS, figures->compute_ns);
	row_set_integer(row, COL_DEVICE_COMMUNICATION_NS, figures->communication_ns);
	row_set_integer(row, COL_DEVICE_OVERLAP_NS, figures->overlap_ns);
}
