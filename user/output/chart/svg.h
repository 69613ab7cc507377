/* The parts that all charts share: the frame, text, axes and legends. Lengths are in pixels. */
#pragma once

#include "output/chart/scale.h"

#define SVG_WIDTH 880.0
#define SVG_MARGIN 16.0
/* Of the widest usual font: text cannot be measured here. */
#define SVG_CHARACTER 7.2
#define SVG_SMALL_CHARACTER 6.2
#define SVG_LINE 17.0

#define SVG_LEVELS 20
#define SVG_LEVELS_HEIGHT 44.0 /* of their legend */
#define SVG_AXIS_HEIGHT 44.0   /* of an axis below a plot */

struct plot {
	double left, top, width, height;
};

/* What follows is drawn below the title, from 0 to `height`. */
void svg_begin(FILE *out, const struct chart_frame *frame, double height);
void svg_end(FILE *out);

void svg_escape(FILE *out, const char *text);
void svg_tooltip(FILE *out, const char *format, ...) __attribute__((format(printf, 2, 3)));

size_t svg_columns(const char *text);

/* Loses its middle where it is longer than `columns`: names tend to differ at their ends. */
void svg_text(FILE *out, double x, double y, const char *classes, const char *text, size_t columns);

/* The same, reading upwards. */
void svg_upright_text(FILE *out, double x, double y, const char *classes, const char *text,
		      size_t columns);

/* The room that svg_left_axis() needs. */
double svg_left_axis_width(const struct scale *scale);
void svg_left_axis(FILE *out, const struct plot *plot, const struct scale *scale,
		   const char *label);
void svg_bottom_axis(FILE *out, const struct plot *plot, const struct scale *scale,
		     const char *label, bool grid);

const char *svg_series_class(const struct chart_series *series, size_t index);

/* Returns its height, and with `out` NULL draws nothing. */
double svg_legend(FILE *out, const struct chart_series *series, size_t count,
		  const struct chart_mark *mark, enum chart_unit unit);

/* The greatest of a series' values and bounds, or 0. */
double svg_greatest(const struct chart_series *series, size_t count);

/* A level holds its upper bound, so that "over 85%" is a change of colour. */
int svg_level(const struct scale *scale, double value);

/* Returns where the next part of the legend can start. */
double svg_levels_legend(FILE *out, const struct scale *scale, const char *label,
			 const struct chart_mark *mark);

/* The background that shows where values are unknown. */
void svg_hatch(FILE *out, const struct plot *area);
