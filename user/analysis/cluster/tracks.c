/* Finds the shift between two ranks' numbers for the same moments. */
#include "analysis/cluster/tracks.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "analysis/cluster/numbers.h"
#include "model/alloc.h"

#define LEVELS 3
#define CHANCE_PAIRS 512
#define LONGEST_WALK 512
#define MOST_UNMATCHED 64
#define HOPELESS (-12.0)
/* By chance alone a wrong shift wins once in e^MARGIN times. */
#define MARGIN 7.0

/*
 * A shift is judged by how closely the gaps between points agree, against how closely any two gaps
 * do. The score is a log-likelihood ratio, from the levels that chance reaches with these shares...
 */
static const double by_chance[LEVELS + 1] = { 0.02, 0.08, 0.20, 0.70 };

/* ...and that the true shift reaches with these, where the common jitter is strong or weak. */
static const double if_true[][LEVELS + 1] = { { 0.35, 0.25, 0.20, 0.20 },
					      { 0.05, 0.19, 0.36, 0.40 } };

struct judge {
	int64_t least_gap_ns; /* calls that follow at once have no jitter to go by */
	int64_t levels_ns[LEVELS];
	double scores[LEVELS + 1];
};

void track_clear(struct track *track)
{
	free(track->points);
	*track = (struct track){ 0 };
}

void track_add(struct track *track, struct point point)
{
	const struct point *last = track->count ? &track->points[track->count - 1] : NULL;

	if (point.number != CLUSTER_UNKNOWN && (!last || point.number > last->number))
		*ARRAY_PUSH(track->points, track->count, track->capacity) = point;
}

static int64_t some_gap(const struct track *track, uint64_t *state)
{
	*state = *state * 6364136223846793005ULL + 1442695040888963407ULL;

	const struct point *point = &track->points[(*state >> 33) % (track->count - 1)];

	return point[1].time_ns - point[0].time_ns;
}

static bool measure_chance(struct judge *judge, const struct track *anchor,
			   const struct track *track)
{
	struct numbers sample = { 0 };
	uint64_t state = 1;
	double share = 0;

	for (size_t i = 0; i < CHANCE_PAIRS / 8; i++)
		numbers_add(&sample, some_gap(anchor, &state));
	numbers_sort(&sample);
	judge->least_gap_ns = sample.items[sample.count * 9 / 10] / 8;
	sample.count = 0;
	for (size_t i = 0; i < 32 * CHANCE_PAIRS && sample.count < CHANCE_PAIRS; i++) {
		int64_t a = some_gap(anchor, &state), b = some_gap(track, &state);

		if (MIN(a, b) >= judge->least_gap_ns)
			numbers_add(&sample, llabs(a - b));
	}
	numbers_sort(&sample);

	bool is_enough = sample.count >= CHANCE_PAIRS / 8;

	for (size_t i = 0; i < LEVELS && is_enough; i++) {
		share += by_chance[i];
		judge->levels_ns[i] = sample.items[(size_t)(share * (double)sample.count)];
	}
	numbers_clear(&sample);
	return is_enough;
}

/* The score of taking `a` and `b` for one moment. */
static double walk(const struct judge *judge, const struct point *a, const struct point *a_end,
		   const struct point *b, const struct point *b_end)
{
	const struct point *last_a = a++, *last_b = b++;
	int64_t shift = last_a->number - last_b->number;
	size_t unmatched = 0;
	double score = 0;

	for (size_t pairs = 0;
	     a < a_end && b < b_end && pairs < LONGEST_WALK && score > HOPELESS;) {
		if (a->number != b->number + shift) {
			if (a->number < b->number + shift)
				a++;
			else
				b++;
			if (++unmatched > MOST_UNMATCHED)
				break;
			continue;
		}

		int64_t gap_a = a->time_ns - last_a->time_ns, gap_b = b->time_ns - last_b->time_ns;
		size_t level = 0;

		while (level < LEVELS && llabs(gap_a - gap_b) >= judge->levels_ns[level])
			level++;
		if (MAX(gap_a, gap_b) >= judge->least_gap_ns)
			score += judge->scores[level];
		last_a = a++;
		last_b = b++;
		pairs++;
	}
	return score;
}

/* A job with a rhythm lets wrong shifts score too, so the best must be far ahead. */
static int64_t best_shift(const struct judge *judge, const struct track *anchor,
			  const struct track *track)
{
	size_t candidates = anchor->count + track->count - 1;
	int64_t shift = CLUSTER_UNKNOWN;
	double best = 0, second = 0;

	for (size_t i = 0; i < candidates; i++) {
		const struct point *a = anchor->points + (i < anchor->count ? i : 0);
		const struct point *b =
			track->points + (i < anchor->count ? 0 : i - anchor->count + 1);
		double score = walk(judge, a, anchor->points + anchor->count, b,
				    track->points + track->count);

		second = MAX(second, MIN(score, best));
		if (score > best) {
			best = score;
			shift = a->number - b->number;
		}
	}
	return best >= MAX(log((double)candidates), 2 * second) + MARGIN ? shift : CLUSTER_UNKNOWN;
}

int64_t track_shift_by_pattern(const struct track *anchor, const struct track *track)
{
	int64_t shift = CLUSTER_UNKNOWN;
	struct judge judge;

	if (anchor->count < 4 || track->count < 4 || !measure_chance(&judge, anchor, track))
		return shift;
	for (size_t i = 0; i < ARRAY_SIZE(if_true) && shift == CLUSTER_UNKNOWN; i++) {
		for (size_t level = 0; level <= LEVELS; level++)
			judge.scores[level] = log(if_true[i][level] / by_chance[level]);
		shift = best_shift(&judge, anchor, track);
	}
	return shift;
}

/*
 * The least that `later`'s numbers can be ahead of `earlier`'s is 0, if it entered its call after
 * the other did, or 1, if after the other had left. Returns the greatest shift that allows.
 */
static int64_t greatest_shift(const struct track *later, const struct track *earlier)
{
	int64_t most = INT64_MAX;

	for (size_t i = 0, j = 0; i < later->count; i++) {
		const struct point *point = &later->points[i];

		while (j < earlier->count && earlier->points[j].entry_ns < point->entry_ns)
			j++;
		if (!j)
			continue;

		const struct point *before = &earlier->points[j - 1];

		most = MIN(most,
			   point->number - before->number - (before->time_ns < point->entry_ns));
	}
	return most;
}

int64_t track_shift_by_order(const struct track *anchor, const struct track *track)
{
	int64_t most = greatest_shift(anchor, track), least = -greatest_shift(track, anchor);

	return most == least ? most : CLUSTER_UNKNOWN;
}

int64_t track_shift_by_time(const struct track *anchor, const struct track *track, bool *is_dense)
{
	struct numbers shifts = { 0 };
	size_t dense = 0;

	for (size_t i = 0, j = 0; i < track->count && anchor->count > 1; i++) {
		const struct point *point = &track->points[i];

		while (j + 2 < anchor->count && anchor->points[j + 1].time_ns <= point->time_ns)
			j++;

		const struct point *from = &anchor->points[j], *to = from + 1;
		double share = (double)(point->time_ns - from->time_ns) /
			       (double)MAX(to->time_ns - from->time_ns, 1);
		double numbers = (double)(to->number - from->number);

		if (share * numbers < -0.5 || (share - 1) * numbers > 0.5)
			continue;
		numbers_add(&shifts, from->number + llround(share * numbers) - point->number);
		dense += to->number == from->number + 1;
	}

	int64_t shift = shifts.count ? numbers_median(&shifts) : CLUSTER_UNKNOWN;
	size_t quarter = shifts.count / 4;

	*is_dense = 2 * dense > shifts.count;
	/* Ranks that go at different paces have no one shift. */
	if (*is_dense && shifts.items[shifts.count - 1 - quarter] - shifts.items[quarter] > 2)
		shift = CLUSTER_UNKNOWN;
	numbers_clear(&shifts);
	return shift;
}
