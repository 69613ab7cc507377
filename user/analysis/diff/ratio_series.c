/* A ratio of sums over time, such as bytes per step, in bounded memory; and how sure it is. */
#include "analysis/diff/ratio_series.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "model/alloc.h"

#define MOST_BINS 127
#define MOST_BATCHES 8
#define FEWEST_BATCHES 4
#define MOST_CORRELATION 0.95

void ratio_series_clear(struct ratio_series *series)
{
	free(series->bins);
	*series = (struct ratio_series){ 0 };
}

static void widen(struct ratio_series *series)
{
	size_t kept = 0;

	series->width_bits++;
	for (size_t i = 0; i < series->count; i++) {
		struct ratio_series_bin bin = series->bins[i];

		bin.place /= 2;
		if (kept && series->bins[kept - 1].place == bin.place) {
			series->bins[kept - 1].sum += bin.sum;
			series->bins[kept - 1].weight += bin.weight;
		} else {
			series->bins[kept++] = bin;
		}
	}
	series->count = kept;
}

static struct ratio_series_bin *bin_at(struct ratio_series *series, uint64_t place)
{
	size_t low = 0, high = series->count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (series->bins[middle].place < place)
			low = middle + 1;
		else
			high = middle;
	}
	if (low == series->count || series->bins[low].place != place) {
		series->bins = alloc_grow(series->bins, series->count, &series->capacity,
					  sizeof(*series->bins));
		memmove(series->bins + low + 1, series->bins + low,
			(series->count++ - low) * sizeof(*series->bins));
		series->bins[low] = (struct ratio_series_bin){ .place = place };
	}
	return &series->bins[low];
}

static uint64_t count_sample(struct sample_count *samples, const struct observation *when)
{
	/* Halved, so that no sum overflows. */
	int64_t start_ns = when->start_ns / 2, span_ns = MAX(when->span_ns / 2, 1);

	if (!samples->count || start_ns + span_ns / 2 >= samples->until_ns) {
		samples->count = MIN(samples->count + MIN(when->samples, INT32_MAX), INT64_MAX);
		samples->until_ns = start_ns + span_ns;
	}
	return samples->count;
}

void ratio_series_add(struct ratio_series *series, const struct observation *when, double sum,
		      double weight)
{
	struct ratio_series_bin *bin =
		bin_at(series, (uint64_t)MAX(when->start_ns, 0) >> series->width_bits);

	bin->sum += sum;
	bin->weight += weight;
	while (series->count > MOST_BINS)
		widen(series);
	if (weight <= 0)
		return;
	if (when->file != series->file)
		series->in_file.count = 0;
	series->file = when->file;

	uint64_t in_all = count_sample(&series->in_all, when);
	uint64_t in_file = count_sample(&series->in_file, when);

	series->samples = MAX(series->samples, MAX(in_all, in_file));
}

static double residual(const struct ratio_series *series, size_t index, double ratio)
{
	return series->bins[index].sum - ratio * series->bins[index].weight;
}

/* Of neighbouring bins, with Kendall's correction for the bias of a short series. */
static double correlation(const struct ratio_series *series, double ratio)
{
	double squares = 0, products = 0, previous = 0;

	for (size_t i = 0; i < series->count; i++) {
		double current = residual(series, i, ratio);

		squares += current * current;
		products += current * previous;
		previous = current;
	}

	double plain = squares > 0 ? products / squares : 0;

	return fmin(fmax(plain + (1 + 3 * plain) / (double)series->count, 0), MOST_CORRELATION);
}

/* Of the mean of `length` values of a first-order autoregression with a variance of 1. */
static double variance_of_mean(double rho, double length)
{
	return ((1 + rho) / (1 - rho) -
		2 * rho * (1 - pow(rho, length)) / (length * (1 - rho) * (1 - rho))) /
	       length;
}

/* Batches that are correlated with their neighbours lie too close together, by this factor. */
static double understatement(const struct ratio_series *series, double ratio, double batches)
{
	double rho = correlation(series, ratio), bins = (double)series->count;
	double of_all = variance_of_mean(rho, bins);

	return of_all * (batches - 1) / (variance_of_mean(rho, bins / batches) - of_all);
}

/* Batches weigh alike where the bins allow it. Uneven ones count as fewer. */
static void find_variance(struct estimate *estimate, const struct ratio_series *series,
			  double weight)
{
	size_t batches = MIN(series->samples / 2, MOST_BATCHES);
	double excesses[MOST_BATCHES] = { 0 }, shares[MOST_BATCHES] = { 0 };
	double passed = 0, concentration = 0, squares = 0;

	for (size_t i = 0; i < series->count; i++) {
		double share = series->bins[i].weight / weight;
		size_t batch = MIN((size_t)((passed + share / 2) * (double)batches), batches - 1);

		excesses[batch] += residual(series, i, estimate->value) / weight;
		shares[batch] += share;
		passed += share;
	}
	for (size_t i = 0; i < batches; i++)
		concentration += shares[i] * shares[i];

	double effective = round(1 / concentration);

	if (effective < FEWEST_BATCHES)
		return;
	/* A batch draws the mean towards itself, by its share. */
	for (size_t i = 0; i < batches; i++)
		squares += excesses[i] * excesses[i] / (1 - shares[i]);
	estimate->freedom = (unsigned int)effective - 1;
	estimate->variance = squares * understatement(series, estimate->value, effective);
}

struct estimate ratio_series_estimate(const struct ratio_series *series)
{
	double sum = 0, weight = 0;

	for (size_t i = 0; i < series->count; i++) {
		sum += series->bins[i].sum;
		weight += series->bins[i].weight;
	}
	if (weight <= 0)
		return (struct estimate){ 0 };

	struct estimate estimate = { .known = true,
				     .value = sum / weight,
				     .samples = series->samples,
				     .estimated = series->estimated,
				     .at_least = series->at_least };

	if (series->samples >= SERIES_MIN_SAMPLES)
		find_variance(&estimate, series, weight);
	return estimate;
}
