/* Histograms and percentiles, against sorted lists of the same values. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <stdlib.h>

#include "analysis/durations.h"
#include "model/histogram.h"
#include "model/value.h"
#include "seed.h"

static int compare(const void *left, const void *right)
{
	uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;

	return (a > b) - (a < b);
}

static void assert_within_bound(uint64_t estimate, uint64_t truth)
{
	assert_in_range(estimate, truth - truth / 16, truth + truth / 16);
}

static void buckets_tile_the_numbers(void **state __attribute__((unused)))
{
	for (unsigned int bucket = 0; bucket < BUCKET_COUNT; bucket++) {
		assert_int_equal(bucket_of(bucket_low(bucket)), bucket);
		assert_int_equal(bucket_of(bucket_low(bucket + 1) - 1), bucket);
	}
	assert_int_equal(bucket_of(UINT64_MAX), BUCKET_COUNT - 1);
}

static void assert_survives_a_recording(const struct histogram *histogram)
{
	struct histogram again;
	struct row row;

	row_init(&row, KIND_IOCTL);
	row_set_histogram(&row, COL_HISTOGRAM, histogram);

	json_t *json = value_to_json(&row, COL_HISTOGRAM);

	assert_null(
		value_from_json(&row, &(struct field){ .column = COL_HISTOGRAM }, json, &again));
	assert_memory_equal(&again, histogram, sizeof(again));
	json_decref(json);
}

static void quantiles_of_random_values_keep_the_bound(void **state __attribute__((unused)))
{
	unsigned int chosen = test_seed();
	unsigned short seed[3] = { 1, (unsigned short)chosen, (unsigned short)(chosen >> 16) };
	uint64_t values[300];

	for (int round = 0; round < 500; round++) {
		struct histogram halves[2] = { 0 };
		size_t count = 1 + nrand48(seed) % 300;

		for (size_t i = 0; i < count; i++) {
			values[i] = (uint64_t)(erand48(seed) * 0x1p43) >> (nrand48(seed) % 43);
			histogram_add(&halves[i % 2], values[i], 1);
		}
		histogram_merge(&halves[0], &halves[1]);
		assert_survives_a_recording(&halves[0]);
		qsort(values, count, sizeof(*values), compare);
		assert_int_equal(histogram_total(&halves[0]), count);
		for (size_t percent = 1; percent <= 100; percent++)
			assert_within_bound(histogram_quantile(&halves[0], (double)percent / 100),
					    values[(percent * count + 99) / 100 - 1]);
	}
}

static void an_empty_histogram_gives_zero(void **state __attribute__((unused)))
{
	assert_int_equal(histogram_quantile(&(struct histogram){ 0 }, 0.5), 0);
}

static void durations_are_exact_up_to_the_limit(void **state __attribute__((unused)))
{
	struct durations durations = { 0 };

	for (uint64_t value = DURATIONS_EXACT_LIMIT; value; value--)
		durations_add(&durations, value);
	assert_false(durations.approximate);
	assert_int_equal(durations_percentiles(&durations).p50_ns, DURATIONS_EXACT_LIMIT / 2);

	durations_add(&durations, 999999);
	assert_true(durations.approximate);
	assert_null(durations.exact);
	assert_within_bound(durations_percentiles(&durations).p50_ns,
			    DURATIONS_EXACT_LIMIT / 2 + 1);
	assert_int_equal(durations_percentiles(&durations).max_ns, 999999);
	durations_clear(&durations);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(buckets_tile_the_numbers),
		cmocka_unit_test(quantiles_of_random_values_keep_the_bound),
		cmocka_unit_test(an_empty_histogram_gives_zero),
		cmocka_unit_test(durations_are_exact_up_to_the_limit),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
