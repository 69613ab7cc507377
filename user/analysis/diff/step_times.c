/* The durations of steps with their times, in bounded memory, for percentiles and their noise. */
#include "analysis/diff/step_times.h"

#include <math.h>
#include <stdlib.h>

#include "analysis/durations.h"
#include "model/alloc.h"

#define BUCKET_ERROR 0.0625
/* A percentile's noise is unknown until this many steps lie beyond it. */
#define FEWEST_BEYOND 5
#define REACH 2 /* standard errors */

void step_times_clear(struct step_times *times)
{
	free(times->items);
	*times = (struct step_times){ 0 };
}

void step_times_add(struct step_times *times, struct step_time time, bool is_bucket)
{
	times->offered++;
	times->steps += time.steps;
	times->bucketed += is_bucket ? time.steps : 0;
	if (times->count < DURATIONS_EXACT_LIMIT) {
		*ARRAY_PUSH(times->items, times->count, times->capacity) = time;
		return;
	}

	uint64_t place = (uint64_t)(erand48(times->random) * (double)times->offered);

	if (place < times->count)
		times->items[place] = time;
}

static int compare_durations(const void *left, const void *right)
{
	const struct step_time *a = left, *b = right;

	return (a->duration_ns > b->duration_ns) - (a->duration_ns < b->duration_ns);
}

void step_times_sort(struct step_times *times)
{
	if (times->count)
		qsort(times->items, times->count, sizeof(*times->items), compare_durations);
}

/* By the nearest rank. */
static double duration_at(const struct step_times *times, double quantile)
{
	double steps = 0;
	size_t at = 0;

	for (size_t i = 0; i < times->count; i++)
		steps += times->items[i].steps;
	for (double below = times->items[0].steps;
	     at + 1 < times->count && below < quantile * steps - 1e-9;)
		below += times->items[++at].steps;
	return times->items[at].duration_ns;
}

/* Woodruff's method: the noise of the share of steps below the percentile, as a duration. */
struct estimate step_times_quantile(const struct step_times *times, double quantile,
				    uint64_t samples)
{
	if (!times->count)
		return (struct estimate){ 0 };

	struct estimate estimate = { .known = true,
				     .value = duration_at(times, quantile),
				     .samples = samples,
				     .estimated =
					     times->bucketed || times->offered > times->count };
	struct ratio_series below = { 0 };

	if ((double)samples * (1 - quantile) < FEWEST_BEYOND - 1e-9)
		return estimate;
	for (size_t i = 0; i < times->count; i++) {
		const struct step_time *time = &times->items[i];

		ratio_series_add(&below, &(struct observation){ .start_ns = time->start_ns },
				 time->duration_ns <= estimate.value ? time->steps : 0,
				 time->steps);
	}
	below.samples = samples;

	struct estimate share = ratio_series_estimate(&below);
	double reach = REACH * sqrt(share.variance);
	double error =
		(duration_at(times, quantile + reach) - duration_at(times, quantile - reach)) /
		(2 * REACH);

	estimate.freedom = share.freedom;
	estimate.variance = error * error;
	estimate.resolution = times->bucketed ? BUCKET_ERROR * estimate.value : 0;
	ratio_series_clear(&below);
	return estimate;
}
