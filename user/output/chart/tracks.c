/* Small charts that share one span. A value holds for its whole part, so lines are stairs. */
#include "output/chart/tracks.h"

#include <inttypes.h>
#include <math.h>

#include "output/chart/svg.h"

#define LEFT 112.0
#define WIDTH (SVG_WIDTH - 24 - LEFT)
#define TITLE_HEIGHT 32.0
#define LINES_HEIGHT 62.0
#define HEAT_HEIGHT 256.0
#define TALLEST_ROW 12.0
#define NAME_HEIGHT 11.0
#define NAME_COLUMNS 17
#define MILESTONES_HEIGHT 16.0
#define LEVEL_WIDTH 7.0
#define TOLD_SERIES 8

static double row_height(const struct chart_track *track)
{
	return fmax(fmin(floor(HEAT_HEIGHT / (double)track->series_count), TALLEST_ROW), 1);
}

static double height_of(const struct chart_track *track)
{
	return track->is_heat ? row_height(track) * (double)track->series_count : LINES_HEIGHT;
}

static double x_of(const struct chart_tracks *chart, size_t part)
{
	return LEFT + WIDTH * (double)part / (double)chart->x.count;
}

static double y_of(const struct plot *plot, const struct scale *scale, double value)
{
	return round(10 * (plot->top + plot->height * (1 - scale_share(scale, value)))) / 10;
}

static struct scale_words with_unit(const struct chart_track *track, struct scale_words number)
{
	struct scale_words words = number;

	if (track->value.label)
		snprintf(words.text, sizeof(words.text), "%.20s %.8s", number.text,
			 track->value.label);
	return words;
}

/* Goes on from the present point, along the parts from `first` to before `end`, or back. */
static void draw_stairs(FILE *out, const struct chart_tracks *chart, const struct plot *plot,
			const struct scale *scale, const double *values, size_t first, size_t end,
			bool back)
{
	double y = NAN;

	for (size_t i = 0; i < end - first; i++) {
		double next = y_of(plot, scale, values[back ? end - 1 - i : first + i]);

		if (next != y)
			fprintf(out, "H%.1fV%g", x_of(chart, back ? end - i : first + i), next);
		y = next;
	}
	fprintf(out, "H%.1f", x_of(chart, back ? first : end));
}

/* A line, or with `low` the band between the two. */
static void draw_runs(FILE *out, const struct chart_tracks *chart, const struct plot *plot,
		      const struct scale *scale, const double *values, const double *low)
{
	for (size_t first = 0, end; first < chart->x.count; first = end + 1) {
		for (end = first;
		     end < chart->x.count && isfinite(values[end]) && (!low || isfinite(low[end]));)
			end++;
		if (end == first)
			continue;
		fprintf(out, "M%.1f %g", x_of(chart, first), y_of(plot, scale, values[first]));
		draw_stairs(out, chart, plot, scale, values, first, end, false);
		if (low)
			draw_stairs(out, chart, plot, scale, low, first, end, true);
	}
	fputs("\"/>\n", out);
}

/* On the title's line, from the right. */
static void draw_legend(FILE *out, const struct chart_track *track, double y)
{
	double room = WIDTH - (double)svg_columns(track->title) * SVG_CHARACTER, x = LEFT + WIDTH;
	double fitting = fmax((room / (double)track->series_count - 24) / SVG_SMALL_CHARACTER, 3);

	for (size_t i = track->series_count; i--;) {
		const char *name = track->series[i].name;

		if (!name)
			continue;
		x -= fmin((double)svg_columns(name), fitting) * (SVG_SMALL_CHARACTER - 0.5);
		svg_text(out, x, y, "small faint", name, (size_t)fitting);
		fprintf(out, "<path class=\"area %s\" d=\"M%.1f %.1fh9v6h-9z\"/>",
			svg_series_class(track->series, i), x - 13, y - 6.5);
		x -= 24;
	}
}

static void draw_lines(FILE *out, const struct chart_tracks *chart, const struct chart_track *track,
		       const struct plot *plot, const struct scale *scale)
{
	for (int tick = 0; tick < scale->tick_count; tick++) {
		double y = floor(y_of(plot, scale, scale_tick(scale, tick))) + 0.5;

		fprintf(out, "<path class=\"%s\" d=\"M%.0f %.1fh%.0f\"/>", tick ? "grid" : "axis",
			LEFT, y, WIDTH);
		svg_text(out, LEFT - 7, y + 3.5, "small faint end",
			 with_unit(track, scale_tick_words(scale, tick)).text, SIZE_MAX);
	}
	/* The first series ends up on top. */
	for (size_t i = track->series_count; i--;) {
		const struct chart_series *series = &track->series[i];
		const char *color = svg_series_class(track->series, i);

		if (series->low && series->high) {
			fprintf(out, "<path class=\"band %s\" d=\"", color);
			draw_runs(out, chart, plot, scale, series->high, series->low);
		}
		fprintf(out, "<path class=\"line stairs %s\" d=\"", color);
		draw_runs(out, chart, plot, scale, series->values, NULL);
	}
	draw_legend(out, track, plot->top - 9);
}

static int level_of(const struct scale *scale, double value)
{
	return isfinite(value) ? svg_level(scale, value) : -1;
}

static void draw_level(FILE *out, const struct chart_tracks *chart, const struct chart_track *track,
		       const struct scale *scale, int level)
{
	fprintf(out, "<path class=\"cells h%d\" d=\"", level);
	for (size_t row = 0; row < track->series_count; row++) {
		const double *values = track->series[row].values;

		for (size_t first = 0, end; first < chart->x.count; first = end + 1) {
			for (end = first;
			     end < chart->x.count && level_of(scale, values[end]) == level;)
				end++;
			if (end > first)
				fprintf(out, "M%zu %zu.5h%zu", first, row, end - first);
		}
	}
	fputs("\"/>\n", out);
}

static void draw_heat(FILE *out, const struct chart_tracks *chart, const struct chart_track *track,
		      const struct plot *plot, const struct scale *scale)
{
	double height = row_height(track), x = LEFT + WIDTH - 44 - SVG_LEVELS * LEVEL_WIDTH;
	size_t every = (size_t)ceil((NAME_HEIGHT + (height < NAME_HEIGHT) * 4) / height);

	svg_hatch(out, plot);
	fprintf(out, "<g transform=\"translate(%.0f %.0f) scale(%.5f %.0f)\">\n", LEFT, plot->top,
		WIDTH / (double)chart->x.count, height);
	for (int level = 0; level < SVG_LEVELS; level++)
		draw_level(out, chart, track, scale, level);
	fputs("</g>\n", out);
	for (size_t row = 0; row < track->series_count; row += every)
		svg_text(out, LEFT - 7, plot->top + ((double)row + 0.5) * height + 3.5,
			 "small faint end", track->series[row].name, NAME_COLUMNS);
	svg_text(out, x - 5, plot->top - 9, "small faint end", scale_tick_words(scale, 0).text,
		 SIZE_MAX);
	for (int level = 0; level < SVG_LEVELS; level++)
		fprintf(out, "<path class=\"area h%d\" d=\"M%.0f %.0fh%.0fv8h-%.0fz\"/>", level,
			x + level * LEVEL_WIDTH, plot->top - 17, LEVEL_WIDTH + 1, LEVEL_WIDTH + 1);
	svg_text(out, x + SVG_LEVELS * LEVEL_WIDTH + 6, plot->top - 9, "small faint",
		 with_unit(track, scale_tick_words(scale, scale->tick_count - 1)).text, SIZE_MAX);
}

static void draw_milestones(FILE *out, const struct chart_tracks *chart, const struct scale *x,
			    const struct plot *plot, bool named)
{
	double taken = LEFT - 1;

	for (size_t i = 0; i < chart->milestone_count; i++) {
		double at = floor(LEFT + WIDTH * scale_share(x, chart->milestones[i].at)) + 0.5;
		char number[24];

		if (at < taken)
			continue;
		taken = at + 6 +
			SVG_CHARACTER * snprintf(number, sizeof(number), "%" PRId64,
						 chart->milestones[i].number);
		fprintf(out, "<path class=\"%s\" d=\"M%.1f %.0fv%.0f\"/>", named ? "axis" : "grid",
			at, plot->top, plot->height);
		if (named)
			svg_text(out, at, plot->top - 4, "milestone middle", number, SIZE_MAX);
	}
}

static void tell_value(FILE *out, const struct chart_track *track, const char *before, double value)
{
	struct scale_words words = scale_value_words(track->value.unit, value);

	fputs(before, out);
	svg_escape(out, isfinite(value) ? with_unit(track, words).text : words.text);
}

static void tell_track(FILE *out, const struct chart_track *track, size_t part)
{
	fputc('\n', out);
	svg_escape(out, track->title);
	for (size_t i = 0; i < track->series_count && i < TOLD_SERIES; i++) {
		const struct chart_series *series = &track->series[i];

		fputs(i ? ", " : ": ", out);
		if (series->low && series->high && isfinite(series->low[part])) {
			tell_value(out, track, "", series->low[part]);
			tell_value(out, track, " to ", series->high[part]);
			tell_value(out, track, ", median ", series->values[part]);
		} else if (series->low) {
			tell_value(out, track, "", series->values[part]);
		} else {
			svg_escape(out, series->name);
			tell_value(out, track, series->name ? " " : "", series->values[part]);
		}
	}
}

static void draw_hovers(FILE *out, const struct chart_tracks *chart, double top, double bottom)
{
	fprintf(out, "<g transform=\"translate(%.0f %.0f) scale(%.5f %.0f)\">\n", LEFT, top,
		WIDTH / (double)chart->x.count, bottom - top);
	for (size_t part = 0; part < chart->x.count; part++) {
		fprintf(out, "<path class=\"hover\" d=\"M%zu 0h1v1h-1\"", part);
		if (chart->keys && chart->keys[part] >= 0)
			fprintf(out, " data-key=\"%" PRId64 "\"", chart->keys[part]);
		fprintf(out, "><title>At %s", scale_part_words(&chart->x, part).text);
		if (chart->remarks && chart->remarks[part]) {
			fputs(", ", out);
			svg_escape(out, chart->remarks[part]);
		}
		for (size_t i = 0; i < chart->track_count; i++)
			if (!chart->tracks[i].is_heat)
				tell_track(out, &chart->tracks[i], part);
		fputs("</title></path>\n", out);
	}
	fputs("</g>\n", out);
}

void chart_tracks(FILE *out, const struct chart_tracks *chart)
{
	double top = chart->milestone_count ? MILESTONES_HEIGHT + 4 : 0, bottom = top;
	struct scale x = scale_of_span(&chart->x, 11);
	struct plot plot = { LEFT, top, WIDTH, 0 };

	for (size_t i = 0; i < chart->track_count; i++)
		bottom += TITLE_HEIGHT + height_of(&chart->tracks[i]);
	svg_begin(out, &chart->frame, bottom + SVG_AXIS_HEIGHT);
	if (chart->milestone_count)
		svg_text(out, LEFT - 20, top - 9, "strong end", chart->milestone_label,
			 NAME_COLUMNS);
	draw_milestones(out, chart, &x, &(struct plot){ LEFT, top - 5, WIDTH, 6 }, true);
	for (const struct chart_track *track = chart->tracks;
	     track < chart->tracks + chart->track_count; track++) {
		double greatest = 0;

		for (size_t i = 0; i < track->series_count; i++)
			greatest = fmax(greatest, svg_greatest(&track->series[i], chart->x.count));

		/* Rounding must not add a tick to a share of exactly 1. */
		struct scale scale = scale_of_values(&track->value, greatest * (1 - 1e-5), 5);

		plot.top += plot.height + TITLE_HEIGHT;
		plot.height = height_of(track);
		svg_text(out, LEFT, plot.top - 9, "strong", track->title, SIZE_MAX);
		draw_milestones(out, chart, &x, &plot, false);
		(track->is_heat ? draw_heat : draw_lines)(out, chart, track, &plot, &scale);
	}
	svg_bottom_axis(out, &plot, &x, chart->x.label, false);
	if (chart->x.count)
		draw_hovers(out, chart, top, bottom);
	svg_end(out);
}
