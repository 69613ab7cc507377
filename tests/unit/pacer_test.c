/* The pacer holds made-up jobs to their budget, on a made-up clock; and lanes recover their counts.
 */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <math.h>

#include "source/overhead/lane.h"
#include "source/overhead/pacer.h"

#define BUDGET 0.01
#define TICK_NS 100000
#define FUNCTIONS 3
#define HIT_NS 700

struct function {
	double own_ns; /* of the job between two calls; 0 for no calls */
	int64_t cycle_ns,
		burst_ns; /* it is called for the first part of each cycle; 0 for always */

	struct pace pace;
	struct lane lane;
	bool has_window;
	double cost_ns, hits;
	double calls, counted, total_cost_ns;
};

struct job {
	struct function functions[FUNCTIONS];
	int64_t now_ns, decided_ns, look_ns;
	unsigned short random[3];
	double fixed;
};

static void decide(struct job *job)
{
	struct pace *paces[FUNCTIONS];

	for (size_t i = 0; i < FUNCTIONS; i++) {
		struct function *each = &job->functions[i];

		paces[i] = &each->pace;
		if (!each->pace.is_thinned) {
			pace_spend(&each->pace, (int64_t)each->cost_ns,
				   job->now_ns - job->decided_ns);
			each->cost_ns = 0;
		}
	}
	job->fixed = pacer_decide(paces, FUNCTIONS, BUDGET, job->now_ns, job->random);
	job->decided_ns = job->now_ns;
	job->look_ns = pacer_next_look_ns(job->now_ns, job->random);
	for (struct function *each = job->functions; each < job->functions + FUNCTIONS; each++) {
		if (each->pace.order == ORDER_EXPOSE) {
			each->has_window = true;
			each->pace.start_ns += TICK_NS - each->pace.start_ns % TICK_NS;
		} else if (each->pace.order) {
			pace_done(&each->pace, each->pace.order == ORDER_OPEN, job->now_ns, 0, 0);
		}
	}
}

static void end_window(struct function *each, int64_t now_ns)
{
	int64_t length_ns = now_ns - each->pace.start_ns;
	uint64_t hits = (uint64_t)llround(each->hits);

	for (uint64_t i = 0; i < hits; i++)
		lane_hit(&each->lane);
	lane_add_thread(&each->lane, hits, (int64_t)each->cost_ns, length_ns);
	lane_end_window(&each->lane, each->pace.closed_ns, each->pace.start_ns);
	pace_done(&each->pace, false, now_ns, length_ns, (int64_t)each->cost_ns);
	each->cost_ns = each->hits = 0;
	each->has_window = false;
}

static void play_tick(struct function *each, int64_t now_ns)
{
	bool in_window = each->has_window && now_ns >= each->pace.start_ns;

	if (in_window && now_ns >= each->pace.start_ns + each->pace.length_ns) {
		end_window(each, now_ns);
		in_window = false;
	}
	if (!each->own_ns || (each->cycle_ns && now_ns % each->cycle_ns >= each->burst_ns))
		return;

	double cost_ns = in_window || !each->pace.is_thinned ? HIT_NS : 0;
	double calls = TICK_NS / (each->own_ns + cost_ns);

	each->calls += calls;
	each->cost_ns += calls * cost_ns;
	each->total_cost_ns += calls * cost_ns;
	each->hits += in_window ? calls : 0;
	each->counted += each->pace.is_thinned ? 0 : calls;
}

/* Returns the overhead in that time. */
static double play(struct job *job, double seconds)
{
	double cost_ns = 0;

	for (size_t i = 0; i < FUNCTIONS; i++)
		job->functions[i].total_cost_ns = 0;
	for (int64_t end_ns = job->now_ns + (int64_t)(seconds * NS_PER_S); job->now_ns < end_ns;) {
		for (size_t i = 0; i < FUNCTIONS; i++)
			play_tick(&job->functions[i], job->now_ns);
		job->now_ns += TICK_NS;
		if (job->now_ns >= job->look_ns)
			decide(job);
	}
	for (size_t i = 0; i < FUNCTIONS; i++)
		cost_ns += job->functions[i].total_cost_ns;
	return cost_ns / (seconds * NS_PER_S);
}

static void assert_between(double value, double low, double high)
{
	if (!(value >= low && value <= high))
		fail_msg("%g is not between %g and %g", value, low, high);
}

/* The estimate, as a share of the true count. */
static double recovered(struct function *function)
{
	double sampled = function->lane.sampled_hits;

	lane_end_interval(&function->lane);
	gaps_clear(&function->lane.gaps);
	return (function->counted + sampled * function->lane.scale) / function->calls;
}

static void a_job_within_its_budget_stays_exact(void **state)
{
	struct job job = { .functions = { { .own_ns = 150000 }, { .own_ns = 200000 } } };

	(void)state;
	assert_between(play(&job, 20), 0.008, BUDGET);
	assert_int_equal(job.functions[0].pace.patience_ns + job.functions[1].pace.patience_ns, 0);
}

static void a_storm_is_thinned_at_once_and_alone(void **state)
{
	struct job job = { .functions = { { .own_ns = 5 }, { .own_ns = 300000 } } };

	(void)state;
	play(&job, 0.16);
	assert_true(job.functions[0].pace.is_thinned);
	assert_between(play(&job, 60), BUDGET / 1.5, BUDGET);
	assert_int_equal(job.functions[1].pace.patience_ns, 0);
	assert_between(recovered(&job.functions[0]), 0, 1);
	assert_true(job.functions[0].lane.scale_at_least);
}

static void storms_share_the_budget_and_are_counted(void **state)
{
	struct job job = { .functions = { { .own_ns = 1000 }, { .own_ns = 4000 } } };

	(void)state;
	play(&job, 1);
	assert_between(play(&job, 100), BUDGET / 1.5, BUDGET);
	for (size_t i = 0; i < 2; i++) {
		assert_between(recovered(&job.functions[i]), 0.98, 1.02);
		assert_false(job.functions[i].lane.scale_at_least);
	}
}

static void windows_do_not_beat_with_steps(void **state)
{
	(void)state;
	for (int64_t cycle_ns = PACER_PERIOD_NS; cycle_ns <= 4 * PACER_PERIOD_NS; cycle_ns *= 2) {
		struct job job = { .functions = { { 3000, cycle_ns, cycle_ns / 3 } } };

		assert_between(play(&job, 300), 0, 1.5 * BUDGET);
		assert_between(recovered(&job.functions[0]), 0.85, 1.15);
	}
}

static void exact_counting_returns_after_a_storm(void **state)
{
	struct job job = { .functions = { { .own_ns = 5 } } };

	(void)state;
	play(&job, 5);
	job.functions[0].own_ns = 500000;
	play(&job, 2);
	assert_false(job.functions[0].pace.is_thinned);
	gaps_clear(&job.functions[0].lane.gaps);
}

static void a_storm_that_keeps_returning_stays_within_the_budget(void **state)
{
	struct job job = { .functions = { { 5, 5 * NS_PER_S, NS_PER_S } } };

	(void)state;
	play(&job, 20);
	assert_between(play(&job, 200), 0, BUDGET);
	gaps_clear(&job.functions[0].lane.gaps);
}

static void what_is_fixed_is_reported_and_never_thinned(void **state)
{
	struct job job = { .functions = { { .own_ns = 13300, .pace.is_fixed = true } } };

	(void)state;
	play(&job, 10);
	assert_false(job.functions[0].pace.is_thinned);
	assert_between(job.fixed, 0.049, 0.051);
}

static void merged_gaps_keep_their_sums(void **state)
{
	struct gaps gaps = { 0 };
	struct missed all = { 0 }, half = { 0 };

	(void)state;
	for (int64_t i = 0; i < 10000; i++)
		gaps_add(&gaps, (struct gap){ 100 * i, 100 * i + 80, { 80, { 3 }, false } });
	gaps_count(&gaps, 0, 1000000, &all);
	gaps_count(&gaps, 999940, 1000000, &half);
	assert_in_range(gaps.count, 1, 256);
	assert_between(all.amounts[AMOUNT_CALLS], 29999.9, 30000.1);
	assert_between(half.time_ns, 39.9, 40.1);
	gaps_clear(&gaps);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_job_within_its_budget_stays_exact),
		cmocka_unit_test(a_storm_is_thinned_at_once_and_alone),
		cmocka_unit_test(storms_share_the_budget_and_are_counted),
		cmocka_unit_test(windows_do_not_beat_with_steps),
		cmocka_unit_test(exact_counting_returns_after_a_storm),
		cmocka_unit_test(a_storm_that_keeps_returning_stays_within_the_budget),
		cmocka_unit_test(what_is_fixed_is_reported_and_never_thinned),
		cmocka_unit_test(merged_gaps_keep_their_sums),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
