/*
 * A straggler is late more often than chance explains, given how often the usual rank is as late.
 * That is asked at doubling levels of lateness, so that rare long delays show among frequent short
 * ones.
 */
#include "analysis/cluster/lateness_verdict.h"

#include "analysis/cluster/arrivals.h"
#include "model/alloc.h"

#define LEVELS 12
#define LEAST_LEVEL 0.001 /* of a step */
#define FALSE_ALARMS 0.01 /* in a job, at each level */
#define TIMES_THE_USUAL 3

/* A rank's columns at or above a level. */
struct excess {
	double count, sum_ns, longest_ns;
};

/* An upper bound on the logarithm of the chance that a Poisson count reaches `count`. */
static double log_chance(double count, double expected)
{
	if (count <= expected)
		return 0;
	return count * log(expected) - expected - lgamma(count + 1) -
	       log(1 - expected / (count + 1));
}

static struct excess excess_of(const struct lateness *lateness, size_t rank, double level_ns)
{
	const float *row = &lateness->late_ns[lateness_cell(lateness, rank, 0)];
	struct excess excess = { 0 };

	for (size_t column = 0; column < lateness->columns; column++) {
		if (row[column] >= level_ns) {
			excess.count++;
			excess.sum_ns += row[column];
			excess.longest_ns = fmax(excess.longest_ns, row[column]);
		}
	}
	return excess;
}

/* The median rank's, in one column. */
static struct excess usual_excess(const struct excess *excesses, const struct verdict *verdicts,
				  size_t ranks)
{
	double *counts = alloc_zeroed(2 * ranks, sizeof(*counts)), *sums = counts + ranks;
	size_t known = 0;

	for (size_t i = 0; i < ranks; i++) {
		if (verdicts[i].compared) {
			counts[known] = excesses[i].count / (double)verdicts[i].compared;
			sums[known++] = excesses[i].sum_ns / (double)verdicts[i].compared;
		}
	}

	struct excess usual = { .count = reals_median(counts, known),
				.sum_ns = reals_median(sums, known) };

	free(counts);
	return usual;
}

/* One long pause is no straggler, so the longest counts only as much as the others do. */
static bool is_costly(const struct excess *excess, double usual_ns, double least_ns)
{
	double steady = (excess->sum_ns - excess->longest_ns) * excess->count / (excess->count - 1);

	return steady - usual_ns >= least_ns && steady >= TIMES_THE_USUAL * usual_ns;
}

/* `surest` has each rank's least chance so far. */
static void judge_level(const struct lateness *lateness, struct verdict *verdicts, double *surest,
			double level_ns, double threshold)
{
	size_t ranks = lateness->job->rank_count;
	struct excess *excesses = alloc_zeroed(ranks, sizeof(*excesses));

	for (size_t i = 0; i < ranks; i++)
		excesses[i] = excess_of(lateness, i, level_ns);

	struct excess usual = usual_excess(excesses, verdicts, ranks);

	for (size_t i = 0; i < ranks; i++) {
		struct verdict *verdict = &verdicts[i];
		double compared = (double)verdict->compared,
		       least = threshold * verdict->compared_ns;
		/* That the usual rank was never late does not show that it cannot be. */
		double chance = log_chance(excesses[i].count, usual.count * compared + 1);

		if (chance >= surest[i] ||
		    !is_costly(&excesses[i], usual.sum_ns * compared, least) ||
		    lateness->origins[i].balance_ns < fmax(least, excesses[i].sum_ns / 2) / 2)
			continue;
		surest[i] = chance;
		verdict->is_straggler = true;
		verdict->level_ns = level_ns;
		verdict->late = (size_t)excesses[i].count;
		verdict->late_ns = excesses[i].sum_ns;
	}
	free(excesses);
}

struct verdict *lateness_verdicts(const struct lateness *lateness, double threshold)
{
	size_t ranks = lateness->job->rank_count, known = 0;
	struct verdict *verdicts = alloc_zeroed(ranks, sizeof(*verdicts));
	double *surest = alloc_zeroed(ranks, sizeof(*surest)), known_ns = 0;

	for (size_t i = 0; i < ranks; i++) {
		for (size_t column = 0; column < lateness->columns; column++) {
			if (isnan(lateness->late_ns[lateness_cell(lateness, i, column)]))
				continue;
			verdicts[i].compared++;
			verdicts[i].compared_ns += lateness->duration_ns[column];
		}
		known += verdicts[i].compared;
		known_ns += verdicts[i].compared_ns;
		surest[i] = log(FALSE_ALARMS / (double)ranks);
	}
	for (int level = 0; known && level < LEVELS; level++)
		judge_level(
			lateness, verdicts, surest,
			ldexp(fmax(threshold / 2, LEAST_LEVEL) * known_ns / (double)known, level),
			threshold);
	free(surest);
	return verdicts;
}
