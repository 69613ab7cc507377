/* A ratio of sums over time, such as bytes per step, in bounded memory; and how sure it is. */
#pragma once

#include "analysis/diff/statistics.h"

#define SERIES_MIN_SAMPLES 10

/* What one row saw. */
struct observation {
	int64_t start_ns, span_ns; /* by the wall clock */
	uint64_t samples;	   /* the steps in it, or 1 for an interval */
	uint64_t file;		   /* a number that changes with each file */
};

struct ratio_series_bin {
	uint64_t place; /* its start, in widths */
	double sum, weight;
};

/* Counts only samples that follow one another: those of ranks side by side are as one. */
struct sample_count {
	int64_t until_ns;
	uint64_t count;
};

/* All zeros is empty. */
struct ratio_series {
	struct ratio_series_bin *bins; /* in the order of time; none is empty */
	size_t count, capacity;
	unsigned int width_bits; /* a bin is 2 to this power nanoseconds wide */
	struct sample_count in_all, in_file;
	uint64_t file, samples;
	bool estimated, at_least; /* as some row was */
};

void ratio_series_clear(struct ratio_series *series);

/* Observations may come in any order. */
void ratio_series_add(struct ratio_series *series, const struct observation *when, double sum,
		      double weight);

/* The sum of sums over the sum of weights, with its variance by batch means. */
struct estimate ratio_series_estimate(const struct ratio_series *series);
