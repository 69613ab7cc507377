/* Compares bus bandwidth, per operation, size class and group size. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "analysis/cluster/bandwidth.h"
#include "analysis/diff/parts.h"
#include "analysis/words.h"
#include "model/alloc.h"

/* About 30 years: a longer time is nonsense, and must only not overflow. */
#define LONGEST_NS 1e18

static int compare_moments(const void *left, const void *right)
{
	const struct bandwidth_moment *a = left, *b = right;

	return (a->start_ns > b->start_ns) - (a->start_ns < b->start_ns);
}

static struct estimate of_line(const struct bandwidth_line *line)
{
	struct ratio_series series = { 0 };

	if (!line || !line->sample_count)
		return (struct estimate){ 0 };

	struct bandwidth_moment *moments = alloc_zeroed(line->sample_count, sizeof(*moments));

	memcpy(moments, line->moments, line->sample_count * sizeof(*moments));
	qsort(moments, line->sample_count, sizeof(*moments), compare_moments);
	for (size_t i = 0; i < line->sample_count; i++) {
		struct observation when = {
			.start_ns = moments[i].start_ns,
			.span_ns = (int64_t)fmin(moments[i].duration_ns, LONGEST_NS),
			.samples = 1,
		};

		ratio_series_add(&series, &when, moments[i].bytes * line->bus_factor,
				 moments[i].duration_ns / 1e9);
	}

	struct estimate estimate = ratio_series_estimate(&series);

	estimate.value = line->bus_bytes_per_s;
	estimate.estimated = bandwidth_is_bound(line);
	ratio_series_clear(&series);
	free(moments);
	return estimate;
}

static void compare_line(struct comparison *comparison, const struct bandwidth_line *before,
			 const struct bandwidth_line *after, size_t tests)
{
	const struct bandwidth_line *line = before ? before : after;
	struct estimate sides[] = { of_line(before), of_line(after) };
	struct compared *compared =
		compared_add(&comparison->measures, QUANTITY_BANDWIDTH, sides, tests);

	if (compared)
		compared->subject = alloc_printf("%s %s x%" PRIu32 "%s%s", line->op,
						 words_bytes_short(line->size_class_bytes).text,
						 line->ranks, bandwidth_mark(line),
						 bandwidth_is_bound(line) ? " at least" : "");
}

static void tell_gaps(struct comparison *comparison, enum side side, const struct bandwidths *of)
{
	bool has_sums = false, has_bounds = false;

	for (size_t i = 0; i < of->count; i++) {
		has_sums |= of->lines[i].timing == BANDWIDTH_LEAST_SUM;
		has_bounds |= of->lines[i].timing == BANDWIDTH_DEVICE_LEAST;
	}
	if (has_bounds)
		json_array_append_new(comparison->caveats,
				      json_sprintf("%s: a bandwidth marked \"(device) at least\" "
						   "may hold waiting: not "
						   "every rank was timed and surely matched, or "
						   "calls were timed together",
						   side_names[side]));
	if (has_sums)
		json_array_append_new(
			comparison->caveats,
			json_sprintf(
				"%s: a bandwidth marked \"at least\" is of calls that were timed "
				"together or matched by the wall clock, and may hold waiting",
				side_names[side]));
	for (enum bandwidth_gap gap = 0; gap < BANDWIDTH_GAPS; gap++) {
		bool is_one = of->left_out[gap] == 1;

		if (of->left_out[gap])
			json_array_append_new(
				comparison->caveats,
				json_sprintf("%s: left out of bandwidth: %s call%s %s",
					     side_names[side], words_count(of->left_out[gap]).text,
					     is_one ? "" : "s",
					     is_one ? bandwidth_gap_reason_for_one(gap)
						    : bandwidth_gap_reason(gap)));
	}
}

void compare_bandwidths(struct comparison *comparison)
{
	struct bandwidths before = bandwidths_of(comparison->runs[BEFORE]->totals);
	struct bandwidths after = bandwidths_of(comparison->runs[AFTER]->totals);
	size_t tests = MAX(MIN(before.count, after.count), 1);

	for (size_t i = 0; i < before.count; i++)
		compare_line(comparison, &before.lines[i],
			     bandwidths_find(&after, &before.lines[i]), tests);
	for (size_t i = 0; i < after.count; i++)
		if (!bandwidths_find(&before, &after.lines[i]))
			compare_line(comparison, NULL, &after.lines[i], tests);
	tell_gaps(comparison, BEFORE, &before);
	tell_gaps(comparison, AFTER, &after);
	bandwidths_clear(&before);
	bandwidths_clear(&after);
}
