/*
 * Charts as SVG. They know nothing of recordings. A value that is not finite is unknown, and is
 * never drawn as 0. Text may hold any bytes, and may be NULL.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

enum chart_unit {
	CHART_COUNT,
	CHART_BYTES,
	CHART_TIME,	 /* in ns */
	CHART_SHARE,	 /* 1 is the whole */
	CHART_BYTE_RATE, /* bytes a second, in powers of 1,000 */
	CHART_RATE,	 /* a count a second */
};

struct chart_frame {
	const char *title, *description; /* both are shown above the chart */
	bool inlined; /* in a page that holds chart_style; otherwise a file that stands alone */
};

/* An axis of values starts at 0. */
struct chart_axis {
	const char *label;
	enum chart_unit unit;
	double reach; /* it goes at least this far: for charts that are to be compared */
};

/* Values in order stand for equal parts of this: part i starts at start + i * step. */
struct chart_span {
	const char *label;
	enum chart_unit unit;
	double start, step;
	size_t count;
};

/* A value to point out, such as a threshold. There is none without a label. */
struct chart_mark {
	const char *label;
	double value;
};

/* Beyond this many series, colours repeat. */
#define CHART_COLORS 8

struct chart_series {
	const char *name;
	const double *values;
	const double *low, *high; /* NULL, or a band around a line or whiskers on unstacked bars */
	bool muted;		  /* grey: the background to the others */
};

/* Where there are more values than pixels, a line keeps the least and greatest of each pixel. */
struct chart_lines {
	struct chart_frame frame;
	struct chart_span x;
	struct chart_axis y;
	const struct chart_series *series;
	size_t series_count;
	struct chart_mark mark;
};

/* Each series has a value for each category. Of too many to draw, the tallest stand for the rest.
 */
struct chart_bars {
	struct chart_frame frame;
	const char *category_label;
	const char *const *categories;
	const int64_t *keys; /* NULL, or for clicks: each category's attribute data-key */
	size_t category_count;
	const struct chart_span *span; /* NULL, or an axis in place of the names of upright bars */
	struct chart_axis value;
	const struct chart_series *series;
	size_t series_count;
	struct chart_mark mark;
	bool stacked;
	bool horizontal; /* a line for each category: for a few, with long names */
};

#define CHART_HEAT_ROWS 300

/* Where cells outnumber pixels, each that is drawn is the greatest of those it stands for. */
struct chart_heat {
	struct chart_frame frame;
	struct chart_span x;
	const int64_t *keys; /* NULL, or for clicks: each column's attribute data-key */
	const char *const *rows;
	size_t row_count;
	const double *values; /* row after row, x.count in each */
	struct chart_axis value;
	struct chart_mark mark;
};

struct chart_node {
	const char *name;
	unsigned tier; /* 0 is the bottom */
};

struct chart_link {
	size_t from, to; /* indexes of nodes */
	const char *name;
	double load; /* a share */
	bool faulty;
};

/* Parallel links are drawn side by side where there is room, and otherwise the busiest on top. */
struct chart_topology {
	struct chart_frame frame;
	const struct chart_node *nodes;
	size_t node_count;
	const struct chart_link *links;
	size_t link_count;
	const char *load_label, *fault_label;
	struct chart_mark mark;
};

void chart_lines(FILE *out, const struct chart_lines *chart);
void chart_bars(FILE *out, const struct chart_bars *chart);
void chart_heat(FILE *out, const struct chart_heat *chart);
void chart_topology(FILE *out, const struct chart_topology *chart);

/* The CSS of all charts, for light and dark. Every rule is under the class `chart`. */
extern const char chart_style[];
