/* Bars, grouped or stacked, upright or lying. */
#include <inttypes.h>
#include <math.h>

#include "output/chart/svg.h"

#define PLOT_HEIGHT 240.0
#define RIGHT_MARGIN 32.0
#define VALUE_MARGIN 92.0 /* for the figure at the end of a lying bar */
#define NAME_COLUMNS 36
#define LYING_BAR 15.0
#define WIDEST_BAR 56.0
#define MAX_SLOTS 256

struct layout {
	const struct chart_bars *chart;
	struct plot plot;
	struct scale scale;
	size_t slot_count; /* one category each, or the tallest of several */
	double slot, bar;  /* their thickness */
};

static double height_of(const struct chart_bars *chart, size_t category)
{
	double height = 0;

	for (size_t i = 0; i < chart->series_count; i++) {
		double value = chart->series[i].values[category];

		if (isfinite(value) && value > 0)
			height = chart->stacked ? height + value : fmax(height, value);
	}
	return height;
}

static size_t category_in(const struct layout *layout, size_t slot)
{
	size_t count = layout->chart->category_count, tallest = slot * count / layout->slot_count;

	for (size_t i = tallest + 1; i < (slot + 1) * count / layout->slot_count; i++)
		if (height_of(layout->chart, i) > height_of(layout->chart, tallest))
			tallest = i;
	return tallest;
}

static const char *name_of(const struct chart_bars *chart, size_t category)
{
	return chart->categories && chart->categories[category] ? chart->categories[category] : "";
}

/* A point of a path, from its place along the categories and its value. */
static void point(FILE *out, const struct layout *layout, char command, double place, double value)
{
	const struct plot *plot = &layout->plot;
	double share = scale_share(&layout->scale, value);

	if (layout->chart->horizontal)
		fprintf(out, "%c%.1f %.1f", command, plot->left + plot->width * share,
			plot->top + place);
	else
		fprintf(out, "%c%.1f %.1f", command, plot->left + place,
			plot->top + plot->height * (1 - share));
}

static void draw_whisker(FILE *out, const struct layout *layout, double middle, double low,
			 double high)
{
	double cap = fmin(layout->bar / 4, 5);

	fputs("<path class=\"rule\" d=\"", out);
	point(out, layout, 'M', middle, low);
	point(out, layout, 'L', middle, high);
	for (int end = 0; end < 2; end++) {
		point(out, layout, 'M', middle - cap, end ? high : low);
		point(out, layout, 'L', middle + cap, end ? high : low);
	}
	fputs("\"/>", out);
}

static void draw_figure(FILE *out, const struct layout *layout, double middle, double end,
			double value)
{
	const struct plot *plot = &layout->plot;
	struct scale_words words = scale_value_words(layout->scale.unit, value);
	double share = scale_share(&layout->scale, end);

	if (layout->chart->horizontal)
		svg_text(out, plot->left + plot->width * share + 5, plot->top + middle + 3.5,
			 "faint small", words.text, SIZE_MAX);
	else if ((double)svg_columns(words.text) * SVG_SMALL_CHARACTER <= layout->bar)
		svg_text(out, plot->left + middle, plot->top + plot->height * (1 - share) - 4,
			 "faint small middle", words.text, SIZE_MAX);
}

/* Returns where it ends, with its whisker. */
static double draw_bar(FILE *out, const struct layout *layout, size_t index, size_t category,
		       double place, double base)
{
	const struct chart_bars *chart = layout->chart;
	const struct chart_series *series = &chart->series[index];
	double value = series->values[category], end = base + value;
	double far = place + layout->bar - (!chart->stacked && layout->bar > 6);

	fprintf(out, "<path class=\"area %s\" d=\"", svg_series_class(chart->series, index));
	point(out, layout, 'M', place, base);
	point(out, layout, 'L', place, end);
	point(out, layout, 'L', far, end);
	point(out, layout, 'L', far, base);
	fputs("\">", out);
	svg_tooltip(out, "%s%s%s: %s", name_of(chart, category), series->name ? ", " : "",
		    series->name ? series->name : "",
		    scale_value_words(chart->value.unit, value).text);
	fputs("</path>", out);
	if (chart->stacked || !series->low || !series->high || !isfinite(series->low[category]) ||
	    !isfinite(series->high[category]))
		return end;
	draw_whisker(out, layout, (place + far) / 2, series->low[category], series->high[category]);
	return fmax(end, series->high[category]);
}

static void draw_slot(FILE *out, const struct layout *layout, size_t slot)
{
	const struct chart_bars *chart = layout->chart;
	size_t category = category_in(layout, slot);
	double across = layout->bar * (chart->stacked ? 1 : (double)chart->series_count);
	double place = (double)slot * layout->slot + (layout->slot - across) / 2;
	double base = 0, end = 0;
	bool is_whole = true;

	if (chart->keys)
		fprintf(out, "<g data-key=\"%" PRId64 "\">", chart->keys[category]);
	for (size_t i = 0; i < chart->series_count; i++) {
		double value = chart->series[i].values[category];

		if (!chart->stacked) {
			end = isfinite(value) ? draw_bar(out, layout, i, category, place, 0) : 0;
			draw_figure(out, layout, place + layout->bar / 2, end, value);
			place += layout->bar;
		} else if (isfinite(value) && value >= 0) {
			end = value > 0 ? draw_bar(out, layout, i, category, place, base) : base;
			base += value;
		} else {
			is_whole = false;
		}
	}
	if (chart->stacked && is_whole)
		draw_figure(out, layout, place + layout->bar / 2, end, base);
	fputs(chart->keys ? "</g>\n" : "\n", out);
}

static size_t name_columns(const struct chart_bars *chart)
{
	size_t widest = 1;

	for (size_t i = 0; i < chart->category_count; i++) {
		size_t columns = svg_columns(name_of(chart, i));

		widest = columns > widest ? columns : widest;
	}
	return widest < NAME_COLUMNS ? widest : NAME_COLUMNS;
}

static void draw_names(FILE *out, const struct layout *layout, size_t columns)
{
	const struct plot *plot = &layout->plot;
	const struct chart_bars *chart = layout->chart;
	/* A few names are all shown, cut short; of many, every so many. */
	size_t fitting = (size_t)fmax((layout->slot - 8) / SVG_CHARACTER, 0);
	size_t shown = !chart->horizontal && fitting >= 8 && fitting < columns ? fitting : columns;
	size_t every = (size_t)ceil(((double)shown * SVG_CHARACTER + 8) / layout->slot);

	for (size_t slot = 0; slot < layout->slot_count; slot += chart->horizontal ? 1 : every) {
		const char *name = name_of(chart, category_in(layout, slot));
		double middle = ((double)slot + 0.5) * layout->slot;
		double half = fmin((double)svg_columns(name), (double)shown) * SVG_CHARACTER / 2;

		if (chart->horizontal)
			svg_text(out, plot->left - 8, plot->top + middle + 4, "end", name, shown);
		else if (plot->left + middle >= half && plot->left + middle + half <= SVG_WIDTH)
			svg_text(out, plot->left + middle, plot->top + plot->height + 19,
				 "faint middle", name, shown);
	}
	if (!chart->horizontal)
		svg_text(out, plot->left + plot->width / 2, plot->top + plot->height + 38, "middle",
			 chart->category_label, 80);
}

static struct layout lay_out(const struct chart_bars *chart, size_t columns)
{
	double greatest = chart->mark.label ? chart->mark.value : 0;
	double bars = chart->stacked ? 1 : fmax((double)chart->series_count, 1);
	struct layout layout = { .chart = chart };

	for (size_t i = 0; i < chart->series_count; i++)
		greatest = fmax(greatest, svg_greatest(&chart->series[i], chart->category_count));
	for (size_t i = 0; i < chart->category_count; i++)
		greatest = fmax(greatest, height_of(chart, i));
	layout.scale = scale_of_values(&chart->value, greatest, 7);
	layout.slot_count = chart->category_count < MAX_SLOTS ? chart->category_count : MAX_SLOTS;
	layout.plot.top = svg_legend(NULL, chart->series, chart->series_count, &chart->mark,
				     chart->value.unit);
	if (chart->horizontal) {
		layout.bar = LYING_BAR;
		layout.slot = LYING_BAR * bars + (bars > 1 ? 10 : 5);
		layout.plot.left = round(SVG_MARGIN + (double)columns * SVG_CHARACTER + 10);
		layout.plot.width = SVG_WIDTH - VALUE_MARGIN - layout.plot.left;
		layout.plot.height = layout.slot * (double)layout.slot_count;
	} else {
		layout.plot.top += 6;
		layout.plot.left = svg_left_axis_width(&layout.scale);
		layout.plot.width = SVG_WIDTH - RIGHT_MARGIN - layout.plot.left;
		layout.plot.height = PLOT_HEIGHT;
		layout.slot = layout.plot.width / fmax((double)layout.slot_count, 1);
		layout.bar = fmin(layout.slot * (layout.slot < 5 ? 1 : 0.8) / bars, WIDEST_BAR);
	}
	return layout;
}

void chart_bars(FILE *out, const struct chart_bars *chart)
{
	size_t columns = name_columns(chart);
	struct layout layout = lay_out(chart, columns);

	svg_begin(out, &chart->frame, layout.plot.top + layout.plot.height + SVG_AXIS_HEIGHT);
	svg_legend(out, chart->series, chart->series_count, &chart->mark, chart->value.unit);
	if (chart->horizontal)
		svg_bottom_axis(out, &layout.plot, &layout.scale, chart->value.label, true);
	else
		svg_left_axis(out, &layout.plot, &layout.scale, chart->value.label);
	if (chart->span) {
		struct scale scale = scale_of_span(chart->span, 11);

		svg_bottom_axis(out, &layout.plot, &scale, chart->span->label, false);
	} else {
		draw_names(out, &layout, columns);
	}
	for (size_t slot = 0; slot < layout.slot_count; slot++)
		draw_slot(out, &layout, slot);
	if (chart->mark.label) {
		fputs("<path class=\"rule mark\" d=\"", out);
		point(out, &layout, 'M', 0, chart->mark.value);
		point(out, &layout, 'L', layout.slot * (double)layout.slot_count,
		      chart->mark.value);
		fputs("\"/>\n", out);
	}
	svg_end(out);
}
