/* The Markdown report's parts on the job: its steps and its ranks. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "analysis/cluster/cluster.h"
#include "analysis/words.h"
#include "model/alloc.h"
#include "output/chart/chart.h"
#include "output/csv.h"
#include "output/markdown/markup.h"
#include "output/markdown/parts.h"
#include "output/sections.h"

#define MAX_COLUMNS 360
#define MAX_HEAT_RANKS 8192

/* A job's step times, in columns of `span.step` steps each. */
struct step_grid {
	struct chart_span span;
	double sum[MAX_COLUMNS], steps[MAX_COLUMNS], mean[MAX_COLUMNS];
	double least[MAX_COLUMNS], greatest[MAX_COLUMNS];
	double *cells; /* the longest of each rank and column; NULL for too many ranks */
	bool has_summaries;
};

static char *rank_name(const struct cluster_rank *rank)
{
	if (rank->rank == CLUSTER_UNKNOWN)
		return alloc_printf("%s on %s", rank->comm, rank->host);
	return alloc_printf("rank %" PRId64 " on %s", rank->rank, rank->host);
}

static bool is_whole(const struct cluster_step *step)
{
	return !step->is_partial && step->steps > 0 && step->duration_ns >= 0;
}

static void add_step(struct step_grid *grid, size_t rank, const struct cluster_step *step)
{
	double first = (double)step->aligned - grid->span.start, end = first + (double)step->steps;
	double time_ns = (double)step->duration_ns / (double)step->steps, width = grid->span.step;

	grid->has_summaries |= step->steps > 1;
	for (size_t column = (size_t)fmin(fmax(first / width, 0), MAX_COLUMNS);
	     column < grid->span.count && (double)column * width < end; column++) {
		double steps = fmin(end, (double)(column + 1) * width) -
			       fmax(first, (double)column * width);

		grid->sum[column] += steps * time_ns;
		grid->steps[column] += steps;
		grid->least[column] = fmin(grid->least[column], time_ns);
		grid->greatest[column] = fmax(grid->greatest[column], time_ns);
		if (grid->cells) {
			double *cell = &grid->cells[rank * grid->span.count + column];

			*cell = fmax(*cell, time_ns);
		}
	}
}

/* Returns the number of columns that have a step. */
static size_t fill_grid(struct step_grid *grid, const struct cluster_job *job)
{
	double steps = fmax((double)job->last_step - (double)job->first_step + 1, 1);
	double width = ceil(steps / MAX_COLUMNS);
	size_t count = (size_t)fmin(ceil(steps / width), MAX_COLUMNS), filled = 0;
	struct cluster_step step;

	*grid = (struct step_grid){
		.span = { job->rank_count > 1 ? "Step, aligned across ranks" : "Step", CHART_COUNT,
			  (double)job->first_step, width, count }
	};
	if (job->rank_count <= MAX_HEAT_RANKS)
		grid->cells = alloc_zeroed(job->rank_count * count, sizeof(*grid->cells));
	for (size_t i = 0; grid->cells && i < job->rank_count * count; i++)
		grid->cells[i] = NAN;
	for (size_t i = 0; i < count; i++)
		grid->least[i] = grid->greatest[i] = NAN;
	for (size_t rank = 0; rank < job->rank_count; rank++)
		for (size_t i = 0; cluster_step_at(job->ranks[rank], i, &step); i++)
			if (is_whole(&step) && step.aligned != CLUSTER_UNKNOWN)
				add_step(grid, rank, &step);
	for (size_t i = 0; i < count; i++) {
		grid->mean[i] = grid->steps[i] > 0 ? grid->sum[i] / grid->steps[i] : NAN;
		filled += grid->steps[i] > 0;
	}
	return filled;
}

static void write_step_data(FILE *out, const struct step_grid *grid, const struct cluster_job *job)
{
	struct csv csv = { .out = out };

	csv_heading(&csv, "first_step,last_step,rank_steps,mean_ns,min_ns,max_ns");
	for (size_t i = 0; i < grid->span.count; i++) {
		double first = grid->span.start + (double)i * grid->span.step;
		double last = fmin(first + grid->span.step - 1, (double)job->last_step);
		const double values[] = { first,	 last,		 grid->steps[i],
					  grid->mean[i], grid->least[i], grid->greatest[i] };

		if (isnan(grid->mean[i]))
			continue;
		for (size_t value = 0; value < ARRAY_SIZE(values); value++)
			csv_real(&csv, round(values[value]));
		csv_end_line(&csv);
	}
}

static void draw_step_times(FILE *out, const struct step_grid *grid, const struct cluster_job *job)
{
	bool has_band = job->rank_count > 1 || grid->span.step > 1;
	char *name = job->rank_count > 1
			     ? alloc_printf("%s ranks", words_count(job->rank_count).text)
			     : rank_name(job->ranks[0]);
	char *points = alloc_printf(" Each point covers %.0f steps.", grid->span.step);
	char *description = alloc_printf(
		"Complete steps of %s.%s%s%s", name,
		has_band ? " The line is the mean; the band runs from the shortest to the longest."
			 : "",
		grid->span.step > 1 ? points : "",
		grid->has_summaries ? " Steps that were recorded together have their mean." : "");
	struct chart_series series = { .values = grid->mean,
				       .low = has_band ? grid->least : NULL,
				       .high = has_band ? grid->greatest : NULL };

	chart_lines(out, &(struct chart_lines){ .frame = { "Step time", description, false },
						.x = grid->span,
						.y = { "Duration", CHART_TIME, 0 },
						.series = &series,
						.series_count = 1 });
	free(description);
	free(points);
	free(name);
}

static void draw_rank_steps(FILE *out, const struct step_grid *grid, const struct cluster_job *job)
{
	char **names = alloc_zeroed(job->rank_count, sizeof(*names));
	bool shared = grid->span.step > 1 || job->rank_count > CHART_HEAT_ROWS;
	double total_ns = 0, steps = 0;

	/* The scale goes to twice the mean, or a steady job would be all in the hottest colour. */
	for (size_t i = 0; i < grid->span.count; i++) {
		total_ns += grid->sum[i];
		steps += grid->steps[i];
	}
	for (size_t i = 0; i < job->rank_count; i++)
		names[i] = rank_name(job->ranks[i]);
	chart_heat(out,
		   &(struct chart_heat){
			   .frame = { "Step time by rank",
				      shared ? "A cell has the longest of the steps that it covers."
					     : "A cell is one step of one rank.",
				      false },
			   .x = grid->span,
			   .rows = (const char *const *)names,
			   .row_count = job->rank_count,
			   .values = grid->cells,
			   .value = { "Duration", CHART_TIME, 2 * total_ns / steps },
		   });
	for (size_t i = 0; i < job->rank_count; i++)
		free(names[i]);
	free(names);
}

static const struct cluster_job *first_job_with_steps(const struct cluster *cluster)
{
	for (size_t i = 0; i < cluster_job_count(cluster); i++)
		if (cluster_job(cluster, i)->first_step != CLUSTER_UNKNOWN)
			return cluster_job(cluster, i);
	return NULL;
}

void markdown_steps(FILE *page, struct bundle *bundle, const struct totals *totals)
{
	const struct cluster_job *job = first_job_with_steps(totals->cluster);
	struct step_grid grid;

	if (!markdown_section(page, "Steps", section_steps, totals) || !job)
		return;
	if (fill_grid(&grid, job)) {
		if (cluster_job_count(totals->cluster) > 1)
			markdown_paragraph(page, "The figures show the largest of %zu jobs.",
					   cluster_job_count(totals->cluster));
		if (cluster_trimmed_rows(totals->cluster))
			markdown_paragraph(page,
					   "The figures lack the earliest steps, which did not "
					   "fit in memory.");
		draw_step_times(bundle_add(bundle, "step-times.svg"), &grid, job);
		markdown_image(page, "Step time", "step-times.svg");
		write_step_data(bundle_add(bundle, "steps.csv"), &grid, job);
		if (job->rank_count > 1 && grid.cells) {
			draw_rank_steps(bundle_add(bundle, "rank-steps.svg"), &grid, job);
			markdown_image(page, "Step time by rank", "rank-steps.svg");
		}
	}
	free(grid.cells);
}

static void write_known(struct csv *csv, int64_t value)
{
	if (value == CLUSTER_UNKNOWN)
		csv_text(csv, NULL);
	else
		csv_integer(csv, value);
}

static void write_rank(struct csv *csv, const struct cluster_rank *rank)
{
	double steps = 0, total_ns = 0;
	struct cluster_step step;

	for (size_t i = 0; cluster_step_at(rank, i, &step); i++) {
		steps += is_whole(&step) ? (double)step.steps : 0;
		total_ns += is_whole(&step) ? (double)step.duration_ns : 0;
	}
	csv_integer(csv, (int64_t)rank->job->index);
	csv_text(csv, rank->job->name);
	write_known(csv, rank->rank);
	csv_text(csv, rank->host);
	write_known(csv, rank->pid);
	csv_text(csv, rank->comm);
	csv_real(csv, steps);
	csv_real(csv, steps > 0 ? round(total_ns / steps) : NAN);
	csv_text(csv, rank->step_count ? cluster_alignment_name(rank->alignment) : NULL);
	write_known(csv, rank->step_count ? rank->step_shift : CLUSTER_UNKNOWN);
	csv_end_line(csv);
}

void markdown_ranks(FILE *page, struct bundle *bundle, const struct totals *totals)
{
	bool has_heading = markdown_section(page, "Ranks", section_cluster, totals);

	if (cluster_rank_count(totals->cluster) < 2)
		return;
	if (!has_heading)
		markdown_heading(page, 2, "Ranks");
	markdown_paragraph(page, "ranks.csv has each one's host, mean step time and alignment.");

	struct csv csv = { .out = bundle_add(bundle, "ranks.csv") };

	csv_heading(&csv,
		    "job_index,job,rank,host,pid,comm,steps,mean_step_ns,alignment,step_shift");
	for (size_t i = 0; i < cluster_rank_count(totals->cluster); i++)
		write_rank(&csv, cluster_rank(totals->cluster, i));
}
