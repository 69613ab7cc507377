/* The library's sampler, against sums known by construction, and its set of followed blocks. */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

/* The library's code is in no archive. */
#include "inject/heap/followed.c" /* NOLINT(bugprone-suspicious-include) */
#include "inject/heap/sampler.c"  /* NOLINT(bugprone-suspicious-include) */

#define assert_near(value, expected, share) \
	assert_true(fabs((double)(value) / (expected)-1) < (share))

struct site {
	uint64_t size;
	double calls, estimate;
};

struct run {
	struct heap_settings settings;
	struct sampler sampler;
	int64_t now_ns, cost_ns;
	long samples;
};

static void call(struct run *run, struct site *site, int64_t after_ns)
{
	run->now_ns += after_ns;
	site->calls++;
	if (sampler_takes(&run->sampler, site->size)) {
		site->estimate +=
			(double)sampler_weigh(&run->sampler, site->size) / HEAP_WEIGHT_ONE;
		run->samples++;
		run->now_ns += run->cost_ns;
		sampler_charge(&run->sampler, run->cost_ns);
	}
	if (sampler_may_need_fit(&run->sampler) && sampler_needs_fit(&run->sampler, run->now_ns))
		sampler_fit(&run->sampler, &run->settings, run->now_ns);
}

static void weights_follow_the_formula(void **state)
{
	(void)state;
	for (uint64_t period = 2; period <= 1 << 24; period *= 8) {
		struct heap_settings settings = { .period_bytes = 100 * period,
						  .period_calls = period };
		struct sampler sampler;

		sampler_start(&sampler, &settings, 1, 0);
		for (uint64_t bytes = 0; bytes < HEAP_DEFAULT_ALWAYS_BYTES; bytes = 3 * bytes + 1)
			assert_near(sampler_weigh(&sampler, bytes),
				    HEAP_WEIGHT_ONE / -expm1(-(bytes / 100.0 + 1) / period), 0.002);
		assert_true(sampler_takes(&sampler, HEAP_DEFAULT_ALWAYS_BYTES));
		assert_int_equal(sampler_weigh(&sampler, HEAP_DEFAULT_ALWAYS_BYTES),
				 HEAP_WEIGHT_ONE);
	}
}

/* The pattern's length divides both periods, so a fixed stride would see one site only. */
static void a_periodic_pattern_is_estimated_without_bias(void **state)
{
	struct run run = { .settings = { .period_bytes = 4096,
					 .period_calls = 64,
					 .samples_per_second = HEAP_FIXED_PERIODS } };
	struct site sites[] = { { .size = 0 }, { .size = 8 }, { .size = 1016 }, { .size = 3072 } };

	(void)state;
	sampler_start(&run.sampler, &run.settings, 2, 0);
	for (int i = 0; i < 2000000; i++)
		call(&run, &sites[i % 4], 1);
	assert_near(sites[0].estimate, sites[0].calls, 0.04);
	assert_near(sites[1].estimate, sites[1].calls, 0.04);
	assert_near(sites[2].estimate, sites[2].calls, 0.01);
	assert_near(sites[3].estimate, sites[3].calls, 0.005);
}

/* Four seconds: many tiny blocks beside few big ones, then a slow phase, then a burst. */
static void periods_follow_the_rate(void **state)
{
	struct site tiny = { .size = 8 }, big = { .size = 60000 }, slow = { .size = 100 },
		    burst = { .size = 5000 };
	struct run run = { 0 };

	(void)state;
	sampler_start(&run.sampler, &run.settings, 3, 0);
	for (int i = 0; i < 10000000; i++)
		call(&run, i % 1000 ? &tiny : &big, 200);
	for (int i = 0; i < 75000; i++)
		call(&run, &slow, 20000);
	for (int i = 0; i < 5000000; i++)
		call(&run, &burst, 100);

	assert_near(tiny.estimate, tiny.calls, 0.05);
	assert_near(big.estimate, big.calls, 0.02);
	assert_near(slow.estimate, slow.calls, 0.05);
	assert_near(burst.estimate, burst.calls, 0.05);
	assert_in_range(run.samples, 3 * HEAP_DEFAULT_SAMPLES_PER_SECOND,
			5 * HEAP_DEFAULT_SAMPLES_PER_SECOND);
}

static void dear_samples_get_a_tenth_of_the_time(void **state)
{
	struct run run = { .cost_ns = 200000 };
	struct site site = { .size = 100 };

	(void)state;
	sampler_start(&run.sampler, &run.settings, 4, 0);
	for (int i = 0; i < 4000000; i++)
		call(&run, &site, 5000);
	assert_in_range(100 * run.samples * run.cost_ns / run.now_ns, 9, 11);
	assert_near(site.estimate, site.calls, 0.05);
}

static const void *block_at(uintptr_t index)
{
	return (const void *)(0x7f0000000000 + 48 * index);
}

static void a_block_is_followed_once_and_within_its_epoch(void **state)
{
	int false_alarms = 0;

	(void)state;
	for (int i = 0; i < 100000; i++)
		assert_true(followed_add(block_at(i % 50000), 1, false));
	for (int i = 50000; i < 100000; i++)
		false_alarms += followed_may_have(block_at(i));
	assert_in_range(false_alarms, 0, 1000);
	for (int i = 0; i < 50000; i++) {
		assert_true(followed_may_have(block_at(i)));
		assert_false(followed_remove(block_at(i), 2));
		assert_true(followed_remove(block_at(i), 1));
		assert_false(followed_remove(block_at(i), 1));
	}
}

static void a_full_set_keeps_room_for_large_blocks(void **state)
{
	int added = 0;

	(void)state;
	for (int i = 0; i < 1500000; i++)
		added += followed_add(block_at(i), 3, false);
	assert_int_equal(added, 7 << FOLLOWED_BUCKET_BITS);
	assert_true(followed_add(block_at(2000000), 3, true));
	assert_true(followed_add(block_at(2000001), 4, false));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(weights_follow_the_formula),
		cmocka_unit_test(a_periodic_pattern_is_estimated_without_bias),
		cmocka_unit_test(periods_follow_the_rate),
		cmocka_unit_test(dear_samples_get_a_tenth_of_the_time),
		cmocka_unit_test(a_block_is_followed_once_and_within_its_epoch),
		cmocka_unit_test(a_full_set_keeps_room_for_large_blocks),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
