/* Round ticks for a range of values, and values in words. */
#pragma once

#include "output/chart/chart.h"

struct scale {
	enum chart_unit unit;
	double low, high; /* the range that is drawn */
	double first, step;
	int tick_count;
	double written_as; /* the ticks take the unit of this value */
};

struct scale_words {
	char text[32];
};

/* From 0 to the first tick at or beyond `greatest`. */
struct scale scale_of_values(const struct chart_axis *axis, double greatest, int most_ticks);

/* Exactly the span, with the ticks that fall into it. Counts stand in the middle of their parts. */
struct scale scale_of_span(const struct chart_span *span, int most_ticks);

/* Where `value` lies, from 0 to 1. */
double scale_share(const struct scale *scale, double value);

static inline double scale_tick(const struct scale *scale, int tick)
{
	return scale->first + tick * scale->step;
}

struct scale_words scale_tick_words(const struct scale *scale, int tick);
struct scale_words scale_value_words(enum chart_unit unit, double value);

/* Where part `index` starts. */
struct scale_words scale_part_words(const struct chart_span *span, size_t index);
