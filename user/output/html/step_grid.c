/* A job's steps in as many columns as a chart can show, and those that the page keeps in full. */
#include "output/html/step_grid.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "model/alloc.h"

/* The slowest steps are sought among this many equal parts of the job, one in each. */
#define MOST_PARTS 65536
#define MOST_HEAT_RANKS 8192
/* A rank's step takes some 200 bytes of the page. */
#define MOST_RANK_STEPS 19200
#define MOST_STEPS 4000
#define GREATEST_NUMBER (INT64_C(1) << 52) /* that a script can count to */

struct step_parts {
	struct slowest_step *slowest;
	size_t count;
	int64_t width;
};

bool step_is_complete(const struct cluster_step *step)
{
	return !step->is_partial && step->steps > 0 && step->duration_ns >= 0;
}

double step_amount(const struct cluster_step *step, enum column_id column)
{
	int64_t amount = cluster_step_counter(step, column);

	return amount < 0 ? NAN : (double)amount / (double)step->steps;
}

double step_waiting_ns(const struct cluster_step *step)
{
	double peers = step_amount(step, COL_COMMUNICATION_NS);
	double device = step_amount(step, COL_DEVICE_WAIT_NS);

	return isnan(peers) ? device : peers + fmax(device, 0);
}

static void compete(struct slowest_step *slowest, struct slowest_step step)
{
	if (!slowest->rank || step.duration_ns > slowest->duration_ns)
		*slowest = step;
}

/* Returns whether it waited. */
static bool add_step(struct step_grid *grid, struct step_parts *parts, size_t place,
		     const struct cluster_step *step)
{
	const struct cluster_job *job = grid->job;
	int64_t width = (int64_t)grid->span.step, first = step->aligned - job->first_step;
	int64_t last = first + MIN(step->steps - 1, job->last_step - step->aligned);
	struct slowest_step candidate = { job->ranks[place], step->aligned,
					  step_amount(step, COL_DURATION_NS) };
	double waiting_ns = step_waiting_ns(step);

	grid->has_summaries |= step->steps > 1;
	compete(&parts->slowest[first / parts->width], candidate);
	for (int64_t column = first / width; column <= last / width; column++) {
		size_t cell = place * grid->span.count + (size_t)column;

		candidate.number = job->first_step + MAX(first, column * width);
		compete(&grid->columns[column], candidate);
		if (!grid->duration_ns)
			continue;
		grid->duration_ns[cell] = fmax(grid->duration_ns[cell], candidate.duration_ns);
		grid->own_ns[cell] = fmax(grid->own_ns[cell], candidate.duration_ns - waiting_ns);
		grid->compute_ns[cell] =
			fmax(grid->compute_ns[cell], step_amount(step, COL_DEVICE_COMPUTE_NS));
	}
	return waiting_ns > 0;
}

static int by_duration(const void *left, const void *right)
{
	const struct slowest_step *a = left, *b = right;

	if (!a->rank != !b->rank)
		return a->rank ? -1 : 1;
	if (a->duration_ns != b->duration_ns)
		return a->duration_ns > b->duration_ns ? -1 : 1;
	return (a->number > b->number) - (a->number < b->number);
}

static int by_number(const void *left, const void *right)
{
	int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;

	return (a > b) - (a < b);
}

static bool is_kept(const struct step_grid *grid, int64_t number)
{
	for (size_t i = 0; i < grid->kept_count; i++)
		if (grid->kept[i] == number)
			return true;
	return false;
}

static void keep(struct step_grid *grid, int64_t number)
{
	if (!is_kept(grid, number))
		grid->kept[grid->kept_count++] = number;
}

static void choose_steps(struct step_grid *grid, struct step_parts *parts, const int64_t *wanted,
			 size_t wanted_count)
{
	size_t ranks = MIN(MAX(grid->job->rank_count, 1), STEP_RANKS_KEPT);
	size_t most = MIN(MOST_RANK_STEPS / ranks, MOST_STEPS);
	size_t part = 0;

	grid->kept = alloc_zeroed(most + wanted_count, sizeof(*grid->kept));
	for (size_t i = 0; i < grid->span.count; i++)
		if (grid->columns[i].rank)
			keep(grid, grid->columns[i].number);
	qsort(parts->slowest, parts->count, sizeof(*parts->slowest), by_duration);
	for (; part < parts->count && parts->slowest[part].rank && grid->kept_count < most; part++)
		keep(grid, parts->slowest[part].number);
	while (part < parts->count && parts->slowest[part].rank &&
	       is_kept(grid, parts->slowest[part].number))
		part++;
	grid->keeps_all = parts->width == 1 && (part == parts->count || !parts->slowest[part].rank);
	for (size_t i = 0; grid->kept_count && i < wanted_count; i++)
		keep(grid, wanted[i]);
	qsort(grid->kept, grid->kept_count, sizeof(*grid->kept), by_number);
}

static double *unknown_cells(const struct step_grid *grid)
{
	size_t count = grid->job->rank_count * grid->span.count;
	double *cells = alloc_zeroed(count, sizeof(*cells));

	for (size_t i = 0; i < count; i++)
		cells[i] = NAN;
	return cells;
}

static void fill(struct step_grid *grid, const struct cluster_job *job, const int64_t *wanted,
		 size_t wanted_count)
{
	int64_t steps = job->last_step - job->first_step + 1, width = howmany(steps, STEP_COLUMNS);
	struct step_parts parts = { .width = howmany(steps, MOST_PARTS) };
	struct cluster_step step;
	bool has_waits = false;

	grid->job = job;
	grid->span =
		(struct chart_span){ job->rank_count > 1 ? "Step, aligned across ranks" : "Step",
				     CHART_COUNT, (double)job->first_step, (double)width,
				     (size_t)howmany(steps, width) };
	parts.count = (size_t)howmany(steps, parts.width);
	parts.slowest = alloc_zeroed(parts.count, sizeof(*parts.slowest));
	if (job->rank_count > 1 && job->rank_count <= MOST_HEAT_RANKS) {
		grid->duration_ns = unknown_cells(grid);
		grid->own_ns = unknown_cells(grid);
		grid->compute_ns = unknown_cells(grid);
	}
	for (size_t place = 0; place < job->rank_count; place++)
		for (size_t i = 0; cluster_step_at(job->ranks[place], i, &step); i++)
			if (step_is_complete(&step) && step.aligned >= job->first_step &&
			    step.aligned <= job->last_step)
				has_waits |= add_step(grid, &parts, place, &step);
	if (!has_waits) {
		free(grid->own_ns);
		grid->own_ns = NULL;
	}
	choose_steps(grid, &parts, wanted, wanted_count);
	free(parts.slowest);
}

void step_grid_fill(struct step_grid *grid, const struct cluster *cluster, const int64_t *wanted,
		    size_t wanted_count)
{
	memset(grid, 0, sizeof(*grid));
	for (size_t i = 0; i < cluster_job_count(cluster); i++) {
		const struct cluster_job *job = cluster_job(cluster, i);

		if (job->first_step < -GREATEST_NUMBER || job->last_step > GREATEST_NUMBER ||
		    job->last_step < job->first_step)
			continue;
		fill(grid, job, wanted, wanted_count);
		if (grid->kept_count)
			return;
		step_grid_clear(grid);
	}
}

void step_grid_clear(struct step_grid *grid)
{
	free(grid->duration_ns);
	free(grid->own_ns);
	free(grid->compute_ns);
	free(grid->kept);
	memset(grid, 0, sizeof(*grid));
}
