/* The test that tells a change from noise, on seeded runs whose truth is known. */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

#include "analysis/diff/step_times.h"
#include "model/alloc.h"

#define PAIRS 300

struct job {
	int steps, ranks;
	double noise;	    /* of a step's logarithm */
	double correlation; /* of neighbouring steps */
};

enum statistic {
	MEAN,
	MEDIAN,
	TAIL,
	STATISTICS
};

struct outcome {
	int changed[STATISTICS], missed_by_interval[STATISTICS];
};

static unsigned short seed[3];

static double normal(void)
{
	return sqrt(-2 * log(1 - erand48(seed))) * cos(2 * M_PI * erand48(seed));
}

/* Ranks keep in step, and each has a file of its own and a clock that is a little off. */
static void play(const struct job *job, double factor, struct estimate estimates[STATISTICS])
{
	double *durations = alloc_zeroed(job->steps, sizeof(*durations)), state = normal();
	struct step_times times = { 0 };
	struct ratio_series series = { 0 };

	for (int i = 0; i < job->steps; i++) {
		state = job->correlation * state +
			sqrt(1 - job->correlation * job->correlation) * normal();
		durations[i] = 1e8 * factor * exp(job->noise * state);
	}
	for (int rank = 0; rank < job->ranks; rank++) {
		struct observation when = { (int64_t)(1e18 + 3e7 * erand48(seed)), 0, 1, rank };

		for (int i = 0; i < job->steps; i++, when.start_ns += when.span_ns) {
			when.span_ns = (int64_t)durations[i];
			ratio_series_add(&series, &when, durations[i], 1);
			step_times_add(&times, (struct step_time){ when.start_ns, durations[i], 1 },
				       false);
		}
	}
	step_times_sort(&times);
	estimates[MEAN] = ratio_series_estimate(&series);
	estimates[MEDIAN] = step_times_quantile(&times, 0.5, series.samples);
	estimates[TAIL] = step_times_quantile(&times, 0.95, series.samples);
	ratio_series_clear(&series);
	step_times_clear(&times);
	free(durations);
}

static struct outcome compare_pairs(const struct job *job, double factor)
{
	const char *asked = getenv("NOISE_PAIRS");
	int pairs = asked ? (int)strtol(asked, NULL, 10) : PAIRS;
	struct outcome outcome = { 0 };

	seed[0] = seed[1] = seed[2] = 7;
	for (int i = 0; i < pairs; i++) {
		struct estimate before[STATISTICS], after[STATISTICS];

		play(job, 1, before);
		play(job, factor, after);
		for (enum statistic id = 0; id < STATISTICS; id++) {
			struct change change =
				change_between(&before[id], &after[id], FALSE_ALARM_RATE, 0);

			outcome.changed[id] += change_is_real(&change);
			outcome.missed_by_interval[id] += change.relative.low > factor - 1 ||
							  change.relative.high < factor - 1;
		}
	}
	if (asked)
		print_message("%4d steps, %d ranks, correlation %.2f, factor %.1f: "
			      "mean %.2f%%, median %.2f%%, p95 %.2f%%\n",
			      job->steps, job->ranks, job->correlation, factor,
			      100.0 * outcome.changed[MEAN] / pairs,
			      100.0 * outcome.changed[MEDIAN] / pairs,
			      100.0 * outcome.changed[TAIL] / pairs);
	for (enum statistic id = 0; id < STATISTICS; id++) {
		outcome.changed[id] = outcome.changed[id] * 1000 / pairs;
		outcome.missed_by_interval[id] = outcome.missed_by_interval[id] * 1000 / pairs;
	}
	return outcome;
}

/* In thousandths. A test that took steps to be independent would give 400 at a correlation of 0.8.
 */
static void false_alarms_are_rare(void **state)
{
	static const struct job jobs[] = {
		{ 10, 1, 0.05, 0 },	{ 20, 8, 0.05, 0 },   { 200, 1, 0.05, 0 },
		{ 200, 1, 0.5, 0 },	{ 40, 1, 0.05, 0.5 }, { 200, 4, 0.05, 0.8 },
		{ 500, 1, 0.05, 0.95 },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(jobs); i++) {
		struct outcome outcome = compare_pairs(&jobs[i], 1);

		assert_in_range(outcome.changed[MEAN], 0, 25);
		assert_in_range(outcome.changed[MEDIAN], 0, 25);
		assert_in_range(outcome.changed[TAIL], 0, 50);
	}
}

static void ten_per_cent_is_found(void **state)
{
	static const struct job jobs[] = { { 30, 1, 0.05, 0 }, { 200, 2, 0.05, 0.8 } };

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(jobs); i++) {
		struct outcome outcome = compare_pairs(&jobs[i], 1.1);

		assert_in_range(outcome.changed[MEAN], 950, 1000);
		assert_in_range(outcome.changed[MEDIAN], 850, 1000);
		assert_in_range(outcome.missed_by_interval[MEAN], 0, 25);
	}
}

static void ranks_add_no_samples(void **state)
{
	struct estimate few[STATISTICS], enough[STATISTICS];

	(void)state;
	play(&(struct job){ 9, 64, 0.01, 0 }, 1, few);
	play(&(struct job){ 99, 4, 0.01, 0 }, 2, enough);
	assert_int_equal(few[MEAN].samples, 9);
	assert_int_equal(change_between(&few[MEAN], &enough[MEAN], 0.01, 0).verdict,
			 VERDICT_TOO_FEW);
	assert_int_not_equal(enough[MEDIAN].freedom, 0);
	assert_int_equal(enough[TAIL].freedom, 0);
}

static void a_burst_is_one_sample(void **state)
{
	struct ratio_series series = { 0 };

	(void)state;
	for (int64_t i = 0; i < 60; i++)
		ratio_series_add(&series, &(struct observation){ i * 1000, 1000, 1, 0 },
				 i ? 0 : 5e8, i ? 4096 : 1e9);
	assert_float_equal(ratio_series_estimate(&series).value, 0.5, 0.001);
	assert_int_equal(ratio_series_estimate(&series).freedom, 0);
	ratio_series_clear(&series);
}

static void student_agrees_with_the_tables(void **state)
{
	(void)state;
	assert_float_equal(student_critical(1, 0.05), 12.706, 0.001);
	assert_float_equal(student_critical(2, 0.05), 4.303, 0.001);
	assert_float_equal(student_critical(7, 0.01), 3.499, 0.001);
	assert_float_equal(student_critical(14, 0.01), 2.977, 0.001);
}

static void a_bucket_s_edge_is_no_change(void **state)
{
	struct estimate medians[2];

	(void)state;
	for (int side = 0; side < 2; side++) {
		struct step_times times = { 0 };

		for (int i = 0; i < 20; i++)
			step_times_add(&times, (struct step_time){ i, side ? 1216 : 1088, 500 },
				       true);
		medians[side] = step_times_quantile(&times, 0.5, 10000);
		step_times_clear(&times);
	}
	assert_true(medians[0].estimated);
	assert_int_equal(change_between(&medians[0], &medians[1], 0.01, 0).verdict,
			 VERDICT_NO_CHANGE);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(false_alarms_are_rare),
		cmocka_unit_test(ten_per_cent_is_found),
		cmocka_unit_test(ranks_add_no_samples),
		cmocka_unit_test(a_burst_is_one_sample),
		cmocka_unit_test(student_agrees_with_the_tables),
		cmocka_unit_test(a_bucket_s_edge_is_no_change),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
