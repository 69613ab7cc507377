/* The HTML report's steps: their times and parts, the ranks' heat map, and room for one step. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "analysis/steps.h"
#include "analysis/words.h"
#include "model/alloc.h"
#include "output/html/job.h"

#define CLOSE_SHARE 0.9

char *html_rank_name(const struct cluster_rank *rank)
{
	if (rank->rank == CLUSTER_UNKNOWN && rank->pid != CLUSTER_UNKNOWN)
		return alloc_printf("%s (%" PRId64 ") on %s", rank->comm, rank->pid, rank->host);
	if (rank->rank == CLUSTER_UNKNOWN)
		return alloc_printf("%s on %s", rank->comm, rank->host);
	return alloc_printf("rank %" PRId64 " on %s", rank->rank, rank->host);
}

static size_t jobs_with_steps(const struct cluster *cluster)
{
	size_t count = 0;

	for (size_t i = 0; i < cluster_job_count(cluster); i++)
		count += cluster_job(cluster, i)->first_step != CLUSTER_UNKNOWN;
	return count;
}

/* The totals do not tell jobs apart. */
static struct chart_mark median_mark(const struct totals *totals)
{
	const struct step_total *total = (const struct step_total *)totals->steps.entries;

	if (tally_count(&totals->steps) != 1 || jobs_with_steps(totals->cluster) != 1 ||
	    !total->durations.count)
		return (struct chart_mark){ 0 };
	return (struct chart_mark){ total->durations.approximate ? "median, about" : "median",
				    (double)durations_percentiles(&total->durations).p50_ns };
}

static void list_keys(const struct step_grid *grid, int64_t *keys)
{
	for (size_t i = 0; i < grid->span.count; i++)
		keys[i] = grid->columns[i].rank
				  ? grid->columns[i].number
				  : grid->job->first_step + (int64_t)i * (int64_t)grid->span.step;
}

bool html_is_forward_inferred(const struct totals *totals)
{
	for (const struct entry *entry = totals->steps.entries; entry; entry = entry->hh.next)
		if (((const struct step_total *)entry)->forward_inferred)
			return true;
	return false;
}

/*
 * In lockstep, chance decides which rank takes longest. Of those that come close, the one with the
 * most time outside waits shows why.
 */
static bool find_pacing_step(const struct cluster_job *job, const struct slowest_step *slowest,
			     struct cluster_step *pacing)
{
	struct cluster_step step;
	double most_ns = -INFINITY;

	for (size_t i = 0; slowest->rank && i < job->rank_count; i++) {
		if (!cluster_step_find(job->ranks[i], slowest->number, &step) ||
		    !step_is_complete(&step))
			continue;

		double duration_ns = step_amount(&step, COL_DURATION_NS);
		double own_ns = duration_ns - fmax(step_waiting_ns(&step), 0);

		if (duration_ns >= CLOSE_SHARE * slowest->duration_ns && own_ns > most_ns) {
			most_ns = own_ns;
			*pacing = step;
		}
	}
	return isfinite(most_ns);
}

/* Names the series that have time. False where all of it is in the rest. */
static bool split_columns(const struct step_grid *grid, const struct step_split *split,
			  double (*values)[STEP_COLUMNS], struct chart_series *series)
{
	size_t rest = split->count - 1, unknown = split->count;
	bool is_split = false;
	struct cluster_step step = { 0 };

	for (size_t column = 0; column < grid->span.count; column++) {
		const struct slowest_step *slowest = &grid->columns[column];
		bool has_step = find_pacing_step(grid->job, slowest, &step);
		bool is_known = false;

		for (size_t i = 0; i < split->count; i++) {
			int64_t amount =
				has_step ? html_step_part(&step, split->parts[i].column) : -1;

			values[i][column] = amount < 0 ? NAN : (double)amount / (double)step.steps;
			is_known |= values[i][column] > 0;
			if (values[i][column] > 0) {
				series[i].name = split->parts[i].name;
				is_split |= i != rest;
			} else if (has_step) {
				values[i][column] = 0;
			}
		}
		values[unknown][column] = !has_step  ? NAN
					  : is_known ? 0
						     : step_amount(&step, COL_DURATION_NS);
		if (values[unknown][column] > 0)
			series[unknown].name = "not split";
	}
	for (size_t i = 0; i <= unknown; i++) {
		series[i].values = values[i];
		series[i].muted = i == rest;
	}
	return is_split;
}

static void draw_bars(struct html_page *page, const struct step_grid *grid, const char *choice,
		      const struct chart_series *series, size_t series_count)
{
	struct words numbers[STEP_COLUMNS];
	const char *categories[STEP_COLUMNS];
	int64_t keys[STEP_COLUMNS];
	char *bar = grid->span.step > 1 ? alloc_printf("the slowest of %s steps",
						       words_count((uint64_t)grid->span.step).text)
					: alloc_string("one step");
	char *description = alloc_printf(
		"A bar is %s%s.%s", bar,
		grid->job->rank_count > 1 ? ", on the rank that set its pace" : "",
		grid->has_summaries ? " Steps that were recorded together have their mean." : "");

	list_keys(grid, keys);
	for (size_t i = 0; i < grid->span.count; i++) {
		numbers[i] = words_format("step %" PRId64, keys[i]);
		categories[i] = numbers[i].text;
	}
	fprintf(page->out, "<figure data-choice=\"%s\">\n", choice);
	chart_bars(page->out, &(struct chart_bars){ .frame = { "Step time", description, true },
						    .span = &grid->span,
						    .categories = categories,
						    .keys = keys,
						    .category_count = grid->span.count,
						    .value = { "Duration", CHART_TIME, 0 },
						    .series = series,
						    .series_count = series_count,
						    .mark = median_mark(page->totals),
						    .stacked = true });
	html_figure_end(page);
	free(description);
	free(bar);
}

static void draw_step_times(struct html_page *page, const struct step_grid *grid)
{
	double values[CHART_COLORS + 1][STEP_COLUMNS];
	bool is_drawn = false;

	fputs("<div class=\"choices\" id=\"step-times\">\n", page->out);
	for (const struct step_split *split = step_splits; split < step_splits + STEP_SPLITS;
	     split++) {
		struct chart_series series[CHART_COLORS + 1] = { 0 };

		if (!split_columns(grid, split, values, series))
			continue;
		if (series[0].name && split->parts[0].column == COL_FORWARD_NS &&
		    html_is_forward_inferred(page->totals))
			series[0].name = "forward (inferred)";
		draw_bars(page, grid, split->name, series, split->count + 1);
		is_drawn = true;
	}
	for (size_t i = 0; !is_drawn && i < grid->span.count; i++)
		values[0][i] = grid->columns[i].rank ? grid->columns[i].duration_ns : NAN;
	if (!is_drawn)
		draw_bars(page, grid, "Duration", &(struct chart_series){ .values = values[0] }, 1);
	fputs("</div>\n", page->out);
}

static double mean_of(const struct step_grid *grid, const double *cells)
{
	double sum = 0, known = 0;

	for (size_t i = 0; i < grid->job->rank_count * grid->span.count; i++) {
		known += !isnan(cells[i]);
		sum += isnan(cells[i]) ? 0 : cells[i];
	}
	return sum / fmax(known, 1);
}

static int by_value(const void *left, const void *right)
{
	double a = *(const double *)left, b = *(const double *)right;

	return (a > b) - (a < b);
}

/* Cells to free(): what each rank's time has over that of the median rank. */
static double *excess_cells(const struct step_grid *grid, const double *times)
{
	size_t ranks = grid->job->rank_count, width = grid->span.count;
	double *cells = alloc_zeroed(ranks * width, sizeof(*cells));
	double *known = alloc_zeroed(ranks, sizeof(*known));

	for (size_t column = 0; column < width; column++) {
		size_t count = 0;

		for (size_t i = column; i < ranks * width; i += width)
			if (!isnan(times[i]))
				known[count++] = times[i];
		qsort(known, count, sizeof(*known), by_value);
		for (size_t i = column; i < ranks * width; i += width)
			cells[i] = count < 2 || isnan(times[i])
					   ? NAN
					   : fmax(times[i] - known[(count - 1) / 2], 0);
	}
	free(known);
	return cells;
}

static void draw_heat(struct html_page *page, const struct step_grid *grid, const char *choice,
		      const double *cells, double reach, const char *remark)
{
	size_t ranks = grid->job->rank_count;
	char **names = alloc_zeroed(ranks, sizeof(*names));
	char *title = alloc_printf("%s, by rank", choice);
	char *description =
		alloc_printf("%s%s", remark,
			     grid->span.step > 1 || ranks > CHART_HEAT_ROWS
				     ? "A cell has the longest of the steps that it covers."
				     : "A cell is one step of one rank.");
	int64_t keys[STEP_COLUMNS];

	for (size_t i = 0; i < ranks; i++)
		names[i] = html_rank_name(grid->job->ranks[i]);
	list_keys(grid, keys);
	fprintf(page->out, "<figure data-choice=\"%s\">\n", choice);
	chart_heat(page->out, &(struct chart_heat){
				      .frame = { title, description, true },
				      .x = grid->span,
				      .keys = keys,
				      .rows = (const char *const *)names,
				      .row_count = ranks,
				      .values = cells,
				      .value = { "Duration", CHART_TIME, reach },
			      });
	html_figure_end(page);
	for (size_t i = 0; i < ranks; i++)
		free(names[i]);
	free(names);
	free(description);
	free(title);
}

/* The scales reach far enough for a steady job to have mild colours. */
static void draw_ranks(struct html_page *page, const struct step_grid *grid)
{
	double mean_ns = mean_of(grid, grid->duration_ns);

	fputs("<div class=\"choices\" id=\"rank-steps\">\n", page->out);
	if (grid->own_ns) {
		double *excess = excess_cells(grid, grid->own_ns);

		draw_heat(page, grid, "Extra time", excess, mean_ns / 4,
			  "Time outside waits, beyond the median rank's. ");
		draw_heat(page, grid, "Time outside waits", grid->own_ns, 2 * mean_ns,
			  "Without communication and waits for a device. ");
		free(excess);
	}
	if (mean_of(grid, grid->compute_ns) > 0) {
		double *excess = excess_cells(grid, grid->compute_ns);

		draw_heat(page, grid, "Extra device time", excess, mean_ns / 4,
			  "Time in kernels other than collectives, beyond the median rank's. ");
		free(excess);
	}
	draw_heat(page, grid, "Step time", grid->duration_ns, 2 * mean_ns, "");
	fputs("</div>\n", page->out);
}

static void write_remarks(struct html_page *page, const struct step_grid *grid)
{
	const struct cluster *cluster = page->totals->cluster;
	const struct cluster_rank *rank = NULL;

	for (size_t i = 0; !rank; i++)
		rank = grid->columns[i].rank;

	char *name = html_rank_name(rank);

	fputs("<p class=\"note\">", page->out);
	if (rank->boundary)
		html_text(page, "A step runs from one entry of %s to the next. ", rank->boundary);
	if (jobs_with_steps(cluster) > 1)
		html_text(page, "Of %zu jobs with steps, this is that of %s. ",
			  jobs_with_steps(cluster), name);
	if (grid->job->alignment >= ALIGN_WALL_CLOCK)
		html_text(page, "Some ranks are aligned only by the wall clock or not at all, so a "
				"column may hold different steps. ");
	if (cluster_trimmed_rows(cluster))
		html_text(page, "The earliest steps did not fit in memory. ");
	if (!grid->keeps_all)
		html_text(page, "%s steps are kept in full: the slowest, and that of each bar. ",
			  words_count(grid->kept_count).text);
	fputs("Click a step to open it.</p>\n", page->out);
	free(name);
}

void html_steps(struct html_page *page, const struct step_grid *grid)
{
	if (!grid->job)
		return;
	html_section(page, "steps", "Steps");
	write_remarks(page, grid);
	draw_step_times(page, grid);
	if (grid->duration_ns)
		draw_ranks(page, grid);
	fputs("<div id=\"step\" tabindex=\"0\" role=\"group\" aria-label=\"One step; the arrow "
	      "keys "
	      "choose another\"><noscript>Opening a step needs JavaScript.</noscript></div>\n",
	      page->out);
	html_data(page, "step-data", html_step_data(page->totals, grid));
}
