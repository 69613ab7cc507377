/* A heat map: named rows over a span, as one path for each level of colour. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "model/alloc.h"
#include "output/chart/svg.h"

#define RIGHT_MARGIN 32.0
#define NAME_COLUMNS 40
#define NAME_HEIGHT 11.0
#define TALLEST_ROW 20.0
#define MAX_HEIGHT 900.0
#define MAX_COLUMNS 360
#define MAX_TOOLTIPS 1000 /* beyond which there is one for each row */
#define UNKNOWN (-1)

struct grid {
	const struct chart_heat *chart;
	struct plot plot;
	struct scale scale;
	size_t rows, columns;
	double *cells;
	signed char *levels;
	bool has_unknown;
};

static size_t first_row(const struct grid *grid, size_t row)
{
	return row * grid->chart->row_count / grid->rows;
}

static size_t first_column(const struct grid *grid, size_t column)
{
	return column * grid->chart->x.count / grid->columns;
}

/* Of the values in some of the grid's cells: the index of the greatest, or else of the first. */
static size_t greatest_in(const struct grid *grid, size_t row, size_t end_row, size_t column,
			  size_t end_column)
{
	const double *values = grid->chart->values;
	size_t width = grid->chart->x.count, from = first_column(grid, column);
	size_t to = first_column(grid, end_column), best = first_row(grid, row) * width + from;

	for (size_t y = first_row(grid, row); y < first_row(grid, end_row); y++)
		for (size_t i = y * width + from; i < y * width + to; i++)
			if (isfinite(values[i]) &&
			    (!isfinite(values[best]) || values[i] > values[best]))
				best = i;
	return best;
}

static void fill(struct grid *grid)
{
	const struct chart_heat *chart = grid->chart;
	size_t count = grid->rows * grid->columns;
	double greatest = chart->mark.label ? chart->mark.value : 0;

	grid->cells = alloc_zeroed(count + 1, sizeof(*grid->cells));
	grid->levels = alloc_zeroed(count + 1, sizeof(*grid->levels));
	for (size_t i = 0; i < count; i++) {
		size_t row = i / grid->columns, column = i % grid->columns;

		grid->cells[i] = chart->values[greatest_in(grid, row, row + 1, column, column + 1)];
		if (isfinite(grid->cells[i]))
			greatest = fmax(greatest, grid->cells[i]);
	}
	grid->scale = scale_of_values(&chart->value, greatest, 6);
	for (size_t i = 0; i < count; i++) {
		bool known = isfinite(grid->cells[i]);

		grid->levels[i] =
			(signed char)(known ? svg_level(&grid->scale, grid->cells[i]) : UNKNOWN);
		grid->has_unknown |= !known;
	}
}

/* How many cells from `index` on share its row and its level. */
static size_t run_at(const struct grid *grid, size_t index)
{
	size_t end = index + 1;

	while (end % grid->columns && grid->levels[end] == grid->levels[index])
		end++;
	return end - index;
}

/* Returns the number of runs. */
static size_t draw_level(FILE *out, const struct grid *grid, int level)
{
	size_t runs = 0, end = 0;

	for (size_t i = 0, run; i < grid->rows * grid->columns; i += run) {
		run = run_at(grid, i);
		if (grid->levels[i] != level)
			continue;
		if (!runs)
			fprintf(out, "<path class=\"cells h%d\" d=\"", level);
		if (runs++ && (end - 1) / grid->columns == i / grid->columns)
			fprintf(out, "m%zu 0h%zu", i - end, run);
		else
			fprintf(out, "M%zu %zu.5h%zu", i % grid->columns, i / grid->columns, run);
		end = i + run;
	}
	if (runs)
		fputs("\"/>\n", out);
	return runs;
}

static const char *name_at(const struct grid *grid, size_t index)
{
	const char *name = grid->chart->rows[index / grid->chart->x.count];

	return name ? name : "";
}

static void draw_hover(FILE *out, const struct grid *grid, size_t row, size_t column, size_t height,
		       size_t width, bool keyed)
{
	const struct chart_heat *chart = grid->chart;
	size_t best = greatest_in(grid, row, row + height, column, column + width);

	fprintf(out, "<path class=\"hover\" d=\"M%zu %zuh%zuv%zuh-%zuz\"", column, row, width,
		height, width);
	if (keyed)
		fprintf(out, " data-key=\"%" PRId64 "\"", chart->keys[best % chart->x.count]);
	fputc('>', out);
	svg_tooltip(out, "%s: %s%s at %s", name_at(grid, best),
		    width * height > 1 && isfinite(chart->values[best]) ? "peak " : "",
		    scale_value_words(chart->value.unit, chart->values[best]).text,
		    scale_part_words(&chart->x, best % chart->x.count).text);
	fputs("</path>\n", out);
}

static void draw_cells(FILE *out, const struct grid *grid)
{
	const struct plot *plot = &grid->plot;
	size_t runs = 0;

	if (grid->has_unknown)
		svg_hatch(out, plot);
	fprintf(out, "<g transform=\"translate(%.0f %.0f) scale(%.5f %.0f)\">\n", plot->left,
		plot->top, plot->width / (double)grid->columns, plot->height / (double)grid->rows);
	for (int level = 0; level < SVG_LEVELS; level++)
		runs += draw_level(out, grid, level);
	if (grid->chart->keys)
		for (size_t column = 0; column < grid->columns; column++)
			draw_hover(out, grid, 0, column, grid->rows, 1, true);
	else
		for (size_t i = 0, run; i < grid->rows * grid->columns; i += run) {
			run = runs <= MAX_TOOLTIPS ? run_at(grid, i) : grid->columns;
			draw_hover(out, grid, i / grid->columns, i % grid->columns, 1, run, false);
		}
	fputs("</g>\n", out);
}

static bool is_free(const bool *named, size_t rows, size_t row, size_t distance)
{
	for (size_t i = row >= distance ? row - distance + 1 : 0; i < row + distance && i < rows;
	     i++)
		if (named[i])
			return false;
	return true;
}

/* Where not all names fit, those of the rows that pass the mark come first. */
static void draw_names(FILE *out, const struct grid *grid, size_t columns)
{
	const struct chart_heat *chart = grid->chart;
	double height = grid->plot.height / (double)grid->rows;
	size_t distance = (size_t)ceil(NAME_HEIGHT / height);
	bool named[CHART_HEAT_ROWS] = { false };

	for (int pass = 0; pass < 2; pass++) {
		for (size_t row = 0; row < grid->rows; row++) {
			size_t best = greatest_in(grid, row, row + 1, 0, grid->columns);
			bool over = chart->mark.label && isfinite(chart->values[best]) &&
				    chart->values[best] > chart->mark.value;
			size_t room = pass && distance > 1 ? 2 * distance : distance;

			if (over == pass || !is_free(named, grid->rows, row, room))
				continue;
			named[row] = true;
			svg_text(out, grid->plot.left - 7,
				 grid->plot.top + ((double)row + 0.5) * height + 3.5,
				 over ? "small strong end" : "small faint end", name_at(grid, best),
				 columns);
		}
	}
}

static size_t name_columns(const struct chart_heat *chart)
{
	size_t widest = 0;

	for (size_t i = 0; i < chart->row_count; i++) {
		size_t columns = svg_columns(chart->rows[i]);

		widest = columns > widest ? columns : widest;
	}
	return widest < NAME_COLUMNS ? widest : NAME_COLUMNS;
}

void chart_heat(FILE *out, const struct chart_heat *chart)
{
	struct grid grid = {
		.chart = chart,
		.rows = chart->row_count < CHART_HEAT_ROWS ? chart->row_count : CHART_HEAT_ROWS,
		.columns = chart->x.count < MAX_COLUMNS ? chart->x.count : MAX_COLUMNS,
	};
	size_t columns = name_columns(chart);
	double left = round(SVG_MARGIN + (double)columns * (SVG_SMALL_CHARACTER + 0.6) + 8);
	double row = fmin(floor(MAX_HEIGHT / fmax((double)grid.rows, 1)), TALLEST_ROW);
	struct scale x = scale_of_span(&chart->x, 11);

	grid.plot = (struct plot){ left, SVG_LEVELS_HEIGHT, SVG_WIDTH - RIGHT_MARGIN - left,
				   row * (double)grid.rows };
	fill(&grid);
	svg_begin(out, &chart->frame, grid.plot.top + grid.plot.height + SVG_AXIS_HEIGHT);

	double next = svg_levels_legend(out, &grid.scale, chart->value.label, &chart->mark);

	if (grid.has_unknown) {
		svg_hatch(out, &(struct plot){ next, 4, 24, 12 });
		svg_text(out, next + 30, 14, "", "unknown", SIZE_MAX);
	}
	if (grid.rows && grid.columns) {
		draw_cells(out, &grid);
		draw_names(out, &grid, columns);
	}
	svg_bottom_axis(out, &grid.plot, &x, chart->x.label, false);
	svg_end(out);
	free(grid.cells);
	free(grid.levels);
}
