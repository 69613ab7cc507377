/* Lays out a job's steps or periods as columns, and sums each rank's waiting in them. */
#include "analysis/cluster/lateness_waits.h"

#include <string.h>
#include <sys/param.h>

#include "analysis/cluster/arrivals.h"
#include "model/alloc.h"

#define CELL_LIMIT ((size_t)4 << 20)
#define PERIOD_LIMIT 16384
#define LEAST_PERIOD_NS 1000000

float *lateness_unknown_cells(size_t count)
{
	float *cells = alloc_zeroed(count, sizeof(*cells));

	for (size_t i = 0; i < count; i++)
		cells[i] = NAN;
	return cells;
}

bool lateness_calls_overlap(const struct cluster_group *group)
{
	return !strcmp(group->runtime, "gloo");
}

bool lateness_column(const struct lateness *lateness, int64_t step, size_t *column)
{
	*column = (uint64_t)step - (uint64_t)lateness->first_step;
	return step >= lateness->first_step && *column < lateness->columns;
}

/* A row for each step, rather than for several. */
static bool has_single_steps(const struct cluster_rank *rank)
{
	struct cluster_step step;

	return cluster_step_at(rank, rank->step_count / 2, &step) && step.steps == 1 &&
	       step.aligned != CLUSTER_UNKNOWN;
}

bool lateness_lay_out_steps(struct lateness *lateness)
{
	const struct cluster_job *job = lateness->job;
	size_t stepping = 0, calling = 0, rows = 0;

	for (size_t i = 0; i < job->rank_count; i++) {
		stepping += has_single_steps(job->ranks[i]);
		calling += job->ranks[i]->member_count > 0;
		rows += job->ranks[i]->step_count;
	}
	if (stepping < 2 || stepping * 2 <= calling || job->first_step < 0 ||
	    job->last_step < job->first_step)
		return false;
	lateness->is_by_step = true;
	lateness->columns = MIN(MIN((size_t)(job->last_step - job->first_step) + 1, rows),
				CELL_LIMIT / job->rank_count);
	lateness->first_step = job->last_step - (int64_t)lateness->columns + 1;
	return true;
}

static double interval_of(const struct totals *totals, const struct cluster_rank *rank)
{
	struct row name;

	row_init(&name, KIND_HEADER);
	row_set_text(&name, COL_RECORDING, rank->recording);
	return (double)entry_amount(tally_find(&totals->recordings, &name), COL_INTERVAL_NS);
}

/* No period is shorter than the rows that are spread over it. */
static void lay_out_periods(struct lateness *lateness, const struct totals *totals)
{
	const struct cluster_job *job = lateness->job;
	double period = LEAST_PERIOD_NS;
	int64_t first = INT64_MAX, last = INT64_MIN;

	for (size_t i = 0; i < job->rank_count; i++) {
		if (!job->ranks[i]->member_count)
			continue;
		first = MIN(first, job->ranks[i]->first_ns);
		last = MAX(last, job->ranks[i]->last_ns);
		period = fmax(period, interval_of(totals, job->ranks[i]));
	}

	double span = time_after_ns(last, first);

	period = fmax(period,
		      span / fmin(PERIOD_LIMIT, (double)CELL_LIMIT / (double)job->rank_count));
	if (span < period || span >= (double)INT64_MAX)
		return;
	lateness->start_ns = first;
	lateness->period_ns = (int64_t)period;
	lateness->columns = (size_t)(span / period);
}

static void spread(const struct lateness *lateness, float *row, int64_t start_ns, double length_ns,
		   double amount)
{
	double period = (double)lateness->period_ns;
	double from = time_after_ns(start_ns, lateness->start_ns) / period;
	double to = from + length_ns / period;

	for (size_t column = (size_t)fmin(fmax(from, 0), (double)lateness->columns);
	     column < lateness->columns && (double)column < to && from < to; column++)
		row[column] += (float)(amount / (to - from) *
				       (fmin(to, (double)column + 1) - fmax(from, (double)column)));
}

void lateness_add_wait(const struct lateness *lateness, float *row,
		       const struct cluster_match *match, const struct cluster_arrival *arrival)
{
	double total = (double)arrival->host_total_ns;
	size_t column;

	if (arrival->host_total_ns <= 0)
		return;
	if (!lateness->is_by_step)
		spread(lateness, row, arrival->entry_ns, fmax(total, (double)lateness->period_ns),
		       total);
	else if (!lateness_column(lateness, match->step, &column))
		return;
	else if (lateness_calls_overlap(arrival->member->group))
		row[column] = fmaxf(row[column], (float)arrival->host_max_ns);
	else
		row[column] += (float)total;
}

static void add_calls(const struct lateness *lateness, const struct cluster_group *group,
		      float *cells)
{
	struct cluster_matches *matches = cluster_matches_open(group);

	for (const struct cluster_match *match; (match = cluster_matches_next(matches));) {
		for (size_t i = 0; match->is_blocking && i < match->arrival_count; i++) {
			size_t rank = lateness_place(lateness, match->arrivals[i].member->rank);

			lateness_add_wait(lateness, &cells[lateness_cell(lateness, rank, 0)], match,
					  &match->arrivals[i]);
		}
	}
	cluster_matches_close(matches);
}

/* A wait that the device filled with other work has cost nothing. */
static float device_wait_ns(const struct cluster_step *step)
{
	int64_t communication = cluster_step_counter(step, COL_DEVICE_COMMUNICATION_NS);
	int64_t overlap = MAX(cluster_step_counter(step, COL_DEVICE_OVERLAP_NS), 0);

	return communication < 0 ? NAN : (float)MAX(communication - overlap, 0);
}

/* Returns whether its steps say how long it communicated. */
static bool add_steps(struct lateness *lateness, size_t place)
{
	float *row = &lateness->waited_ns[lateness_cell(lateness, place, 0)];
	bool has_phases = false;
	struct cluster_step step;
	size_t column;

	for (size_t i = 0; cluster_step_at(lateness->job->ranks[place], i, &step); i++) {
		int64_t communication = cluster_step_counter(&step, COL_COMMUNICATION_NS);
		int64_t device = cluster_step_counter(&step, COL_DEVICE_WAIT_NS);
		double waited = (double)MAX(communication, 0) + (double)MAX(device, 0);
		double duration = (double)step.duration_ns;

		has_phases |= communication > 0;
		if (!lateness->is_by_step) {
			spread(lateness, row, step.start_ns, duration, waited);
		} else if (!step.is_partial && step.steps == 1 && duration > 0 &&
			   lateness_column(lateness, step.aligned, &column)) {
			row[column] = (float)waited;
			lateness->device_waited_ns[lateness_cell(lateness, place, column)] =
				device_wait_ns(&step);
			lateness->duration_ns[column] =
				fmax(lateness->duration_ns[column], duration);
		}
	}
	return has_phases;
}

/* Without steps, the time in messages and waits is known only as a sum. A lost row hides a wait. */
static void open_periods(struct lateness *lateness, size_t place)
{
	const struct cluster_rank *rank = lateness->job->ranks[place];
	double period = (double)lateness->period_ns;
	double from = time_after_ns(rank->first_ns, lateness->start_ns) / period;
	double to = time_after_ns(rank->last_ns, lateness->start_ns) / period;

	if (rank->is_thinned || rank->has_losses || !rank->member_count)
		return;
	for (size_t column = 0; column < lateness->columns; column++) {
		if ((double)column < from || (double)column + 1 > to)
			continue;
		lateness->duration_ns[column] = period;
		lateness->waited_ns[lateness_cell(lateness, place, column)] =
			rank->step_count ? 0 : (float)((double)rank->other_wait_ns / (to - from));
	}
}

void lateness_measure_waits(struct lateness *lateness, const struct totals *totals)
{
	const struct cluster_job *job = lateness->job;
	bool has_phases = true;

	if (job->rank_count < 2 || job->rank_count > CELL_LIMIT || !job->group_count)
		return;
	if (!lateness_lay_out_steps(lateness))
		lay_out_periods(lateness, totals);
	if (!lateness->columns)
		return;

	size_t cells = job->rank_count * lateness->columns;
	float *in_calls = alloc_zeroed(cells, sizeof(*in_calls));

	lateness->duration_ns = alloc_zeroed(lateness->columns, sizeof(*lateness->duration_ns));
	lateness->waited_ns = lateness_unknown_cells(cells);
	if (lateness->is_by_step)
		lateness->device_waited_ns = lateness_unknown_cells(cells);
	for (size_t i = 0; i < job->rank_count; i++) {
		if (!lateness->is_by_step)
			open_periods(lateness, i);
		has_phases &= add_steps(lateness, i) || !job->ranks[i]->member_count;
	}
	/* A step's phases have all of its own thread's waits, but not another's. */
	for (size_t i = 0; i < job->group_count; i++)
		if (!has_phases || lateness_calls_overlap(job->groups[i]))
			add_calls(lateness, job->groups[i], in_calls);
	for (size_t i = 0; i < cells; i++) {
		if (isnan(lateness->waited_ns[i]))
			continue;
		if (job->ranks[i / lateness->columns]->step_count)
			lateness->waited_ns[i] = fmaxf(lateness->waited_ns[i], in_calls[i]);
		else
			lateness->waited_ns[i] += in_calls[i];
	}
	free(in_calls);
}
