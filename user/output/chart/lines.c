/* Lines over a span, broken where values are unknown. */
#include <math.h>

#include "output/chart/svg.h"

#define PLOT_HEIGHT 240.0
#define RIGHT_MARGIN 32.0
#define MAX_COLUMNS 384

/* The values that are drawn at one x. */
struct column {
	double x;
	double least, greatest; /* NAN where none is known */
	bool falls;
};

struct layout {
	struct plot plot;
	struct scale x, y;
	size_t value_count, column_count;
};

static double y_of(const struct layout *layout, double value)
{
	return layout->plot.top + layout->plot.height * (1 - scale_share(&layout->y, value));
}

static struct column column_of(const struct layout *layout, const double *values, size_t index)
{
	size_t first = index * layout->value_count / layout->column_count;
	size_t end = (index + 1) * layout->value_count / layout->column_count;
	double middle = (double)(first + end) / 2 / (double)layout->value_count;
	struct column column = { layout->plot.left + layout->plot.width * middle, NAN, NAN, false };

	for (size_t i = first; i < end; i++) {
		if (!isfinite(values[i]))
			continue;
		if (!(values[i] >= column.least)) {
			column.least = values[i];
			column.falls = true;
		}
		if (!(values[i] <= column.greatest)) {
			column.greatest = values[i];
			column.falls = false;
		}
	}
	return column;
}

static void draw_band(FILE *out, const struct layout *layout, const struct chart_series *series,
		      const char *color)
{
	struct column low[MAX_COLUMNS];
	size_t open = 0;

	fprintf(out, "<path class=\"band %s\" d=\"", color);
	for (size_t i = 0; i < layout->column_count; i++) {
		struct column high = column_of(layout, series->high, i);

		low[open] = column_of(layout, series->low, i);

		bool known = !isnan(high.greatest) && !isnan(low[open].least);

		if (known)
			fprintf(out, "%c%.1f %.1f", open++ ? 'L' : 'M', high.x,
				y_of(layout, high.greatest));
		while (open && (!known || i + 1 == layout->column_count)) {
			open--;
			fprintf(out, "L%.1f %.1f", low[open].x, y_of(layout, low[open].least));
		}
	}
	fputs("\"/>\n", out);
}

static void draw_line(FILE *out, const struct layout *layout, const struct chart_series *series,
		      const char *color)
{
	double greatest = NAN;
	size_t run = 0;

	fprintf(out, "<path class=\"line %s\" d=\"", color);
	for (size_t i = 0; i <= layout->column_count; i++) {
		struct column column = i < layout->column_count
					       ? column_of(layout, series->values, i)
					       : (struct column){ .least = NAN };

		if (isnan(column.least)) {
			/* A value between two gaps would have no length. */
			if (run == 1)
				fputs("m-2 0h4", out);
			run = 0;
			continue;
		}
		fprintf(out, "%c%.1f %.1f", run++ ? 'L' : 'M', column.x,
			y_of(layout, column.falls ? column.greatest : column.least));
		if (column.greatest > column.least)
			fprintf(out, "V%.1f",
				y_of(layout, column.falls ? column.least : column.greatest));
		greatest = fmax(greatest, column.greatest);
	}
	fputs("\">", out);
	svg_tooltip(out, "%s%speak %s", series->name ? series->name : "", series->name ? ": " : "",
		    scale_value_words(layout->y.unit, greatest).text);
	fputs("</path>\n", out);
}

void chart_lines(FILE *out, const struct chart_lines *chart)
{
	const struct chart_series *series = chart->series;
	size_t count = chart->series_count;
	double greatest = chart->mark.label ? chart->mark.value : 0;

	for (size_t i = 0; i < count; i++)
		greatest = fmax(greatest, svg_greatest(&series[i], chart->x.count));

	struct layout layout = {
		.x = scale_of_span(&chart->x, 11),
		.y = scale_of_values(&chart->y, greatest, 7),
		.value_count = chart->x.count,
		.column_count = chart->x.count < MAX_COLUMNS ? chart->x.count : MAX_COLUMNS,
	};
	double left = svg_left_axis_width(&layout.y);
	double top = svg_legend(NULL, series, count, &chart->mark, chart->y.unit);

	layout.plot = (struct plot){ left, top, SVG_WIDTH - RIGHT_MARGIN - left, PLOT_HEIGHT };
	svg_begin(out, &chart->frame, top + PLOT_HEIGHT + SVG_AXIS_HEIGHT);
	svg_legend(out, series, count, &chart->mark, chart->y.unit);
	svg_left_axis(out, &layout.plot, &layout.y, chart->y.label);
	svg_bottom_axis(out, &layout.plot, &layout.x, chart->x.label, false);
	for (size_t i = 0; i < count; i++)
		if (series[i].low && series[i].high)
			draw_band(out, &layout, &series[i], svg_series_class(series, i));
	/* The first series ends up on top. */
	for (size_t i = count; i--;)
		draw_line(out, &layout, &series[i], svg_series_class(series, i));
	if (chart->mark.label)
		fprintf(out, "<path class=\"rule mark\" d=\"M%.1f %.1fh%.1f\"/>\n", left,
			floor(y_of(&layout, chart->mark.value)) + 0.5, layout.plot.width);
	svg_end(out);
}
