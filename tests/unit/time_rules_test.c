/* The rules about a step's time, on made-up steps whose causes are known. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "analysis/findings.h"
#include "analysis/time/step_blame.h"
#include "played_job.h"
#include "source/calls/thread_states.h"

#define STEPS 40
#define ODD_STEP 20

/* Times are in ms. The rest of the duration is on a CPU. */
struct made_step {
	long long duration, loading, device, queued, asleep, ioctl, faults, launches, trips;
	const char *more; /* fields, after a comma */
};

#define STEP(...) ((struct made_step){ .duration = __VA_ARGS__ })

static long long now_ns;

static void add_stamped(void *totals, const struct row *row)
{
	struct row stamped = *row;

	stamped.timestamp_ns = EPOCH_NS + now_ns;
	stamped.host = "n1";
	totals_add(totals, &stamped);
}

#define put(totals, ...) feed_sink((struct row_sink){ add_stamped, totals }, __VA_ARGS__)

static void put_step(struct totals *totals, int number, struct made_step step)
{
	long long start_ns = now_ns;

	now_ns += step.duration * MS;
	put(totals, KIND_STEP,
	    "'pid':7,'key':1,'step':%d,'start_ns':%lld,'duration_ns':%lld,'data_loading_ns':%lld,"
	    "'device_wait_ns':%lld,'waiting_for_cpu_ns':%lld,'blocked_ns':%lld,'on_cpu_ns':%lld,"
	    "'ioctl_ns':%lld,'faults':%lld,'launches':%lld,'round_trips':%lld%s",
	    number, start_ns, step.duration * MS, step.loading * MS, step.device * MS,
	    step.queued * MS, step.asleep * MS, (step.duration - step.queued - step.asleep) * MS,
	    step.ioctl * MS, step.faults, step.launches, step.trips,
	    step.more ? step.more : ",'steps':1");
}

/* `odd` stands in for step `at`. With a `utilization`, a GPU runs at half its clock in that step.
 */
static struct totals *made(struct made_step usual, int at, struct made_step odd, double utilization)
{
	struct totals *totals = totals_new();

	now_ns = 0;
	put(totals, KIND_HEADER, "'recording':'a'");
	put(totals, KIND_LAUNCH, "'pid':7,'key':1,'api':'cuLaunchKernel','name':'add','calls':9");
	for (int i = 0; i < STEPS; i++) {
		put_step(totals, i, i == at ? odd : usual);
		if (utilization > 0)
			put(totals, KIND_GPU,
			    "'device':'nvidia0','interval_ns':%lld,'utilization':%f,"
			    "'sm_clock_hz':%d,'throttle_reasons':'sw_power_cap'",
			    (i == at ? odd : usual).duration * MS, utilization,
			    i == at ? 1000000000 : 2000000000);
	}
	totals_finish(totals);
	return totals;
}

static struct totals *with_odd(struct made_step odd)
{
	return made(STEP(100), ODD_STEP, odd, 0);
}

static struct totals *steady(struct made_step usual, double utilization)
{
	return made(usual, -1, usual, utilization);
}

/* Frees `totals`. `expected` has each cause and its ms, and then the unexplained ones. */
static void expect_blame(struct totals *totals, const char *expected)
{
	const struct cluster_rank *rank = cluster_rank(totals->cluster, 0);
	struct step_baseline *baseline = step_baseline_new(totals, rank);
	struct cluster_step step;
	struct step_blame blame;
	char text[200] = "";

	assert_true(cluster_step_at(rank, ODD_STEP, &step));
	assert_true(step_blame(baseline, &step, &blame));
	for (size_t i = 0; i < blame.share_count; i++)
		snprintf(strchr(text, 0), 40, "%s %s%lld, ", step_cause_name(blame.shares[i].cause),
			 blame.shares[i].is_estimate ? "~" : "", blame.shares[i].ns / MS);
	snprintf(strchr(text, 0), 20, "%lld", blame.unexplained_ns / MS);
	assert_string_equal(text, expected);
	step_baseline_free(baseline);
	totals_free(totals);
}

/* Frees `totals`. The rule has one finding, with that cost and text; or for NULL, none. */
static void expect(struct totals *totals, const char *rule, long long cost_ms, const char *text)
{
	struct findings findings = findings_of(totals);
	size_t count = 0;

	for (size_t i = 0; i < findings.count; i++) {
		const struct finding *finding = &findings.items[i];

		if (strcmp(finding->rule, rule) != 0)
			continue;
		count++;
		if (!text || (!strstr(finding->summary, text) && !strstr(finding->evidence, text)))
			fail_msg("unexpected: %s. %s", finding->summary, finding->evidence);
		assert_int_equal((finding->cost_ns + MS / 2) / MS, cost_ms);
	}
	assert_int_equal(count, text != NULL);
	findings_clear(&findings);
	totals_free(totals);
}

#define expect_none(totals, rule) expect(totals, rule, 0, NULL)

static void no_millisecond_counts_twice(void **state)
{
	(void)state;
	expect_blame(with_odd(STEP(400, .loading = 300, .asleep = 300)), "data_loading 300, 0");
	expect_blame(with_odd(STEP(400, .device = 200, .ioctl = 200, .asleep = 300)),
		     "synchronisation 200, asleep 100, 0");
	expect_blame(with_odd(STEP(400, .loading = 300, .queued = 250)),
		     "waiting_for_cpu 250, data_loading 50, 0");
	expect_blame(with_odd(STEP(400, .loading = 200, .asleep = 200)), "data_loading 200, 100");
}

static void no_more_than_the_excess_is_explained(void **state)
{
	(void)state;
	expect_blame(with_odd(STEP(150, .loading = 140, .asleep = 140)), "data_loading 50, 0");
	expect_blame(with_odd(STEP(400, .faults = 1000000)), "faults ~300, 0");
	expect(with_odd(STEP(400, .faults = 90000)), "slow_step", 300, "median, in page faults");
	expect_blame(with_odd(STEP(400, .faults = 10000)), "computing 270, faults ~30, 0");
	expect_blame(with_odd(STEP(400, .asleep = 300, .faults = 1000000)), "asleep 300, 0");
	expect_blame(with_odd(STEP(90, .loading = 50)), "0");
}

static void throttling_explains_only_a_longer_wait_for_the_device(void **state)
{
	(void)state;
	expect(made(STEP(100, .device = 100), ODD_STEP, STEP(200, .device = 200), 1), "slow_step",
	       100, "nvidia0 ran at 1000 MHz (sw_power_cap)");
	expect_blame(made(STEP(100), ODD_STEP, STEP(200, .asleep = 100), 1), "asleep 100, 0");
}

static void jitter_and_rows_that_are_no_one_step_are_not_slow(void **state)
{
	(void)state;
	expect(with_odd(STEP(600, .queued = 500)), "slow_step", 500, "500 ms waiting for a CPU");
	expect_none(with_odd(STEP(300, .queued = 200)), "slow_step");
	expect_none(with_odd(STEP(140)), "slow_step");
	expect_none(with_odd(STEP(900, .more = ",'steps':1,'partial':true")), "slow_step");
	expect_none(with_odd(STEP(900, .more = ",'steps':1,'estimated':true")), "slow_step");
	expect_none(made(STEP(100), STEPS - 1, STEP(900, .more = ",'steps':9"), 0), "slow_step");
	expect_none(made(STEP(100), 0, STEP(900), 0), "slow_step");
	expect(made(STEP(100), 0, STEP(5100), 0), "slow_step", 5000, "may be a warm-up");
}

static void a_servers_long_prompt_and_idle_time_are_not_slow(void **state)
{
	struct made_step usual = { 100, .more = ",'steps':1,'tokens':1,'busy_ns':90000000" };
	struct made_step odd = { 900, .more = ",'steps':1,'tokens':99,'busy_ns':890000000" };

	(void)state;
	expect_none(made(usual, ODD_STEP, odd, 0), "slow_step");
	odd.more = usual.more;
	expect_none(made(usual, ODD_STEP, odd, 0), "slow_step");
	odd.more = ",'steps':1,'tokens':1,'busy_ns':890000000";
	expect(made(usual, ODD_STEP, odd, 0), "slow_step", 800, "Step 20");
}

static void a_job_has_one_finding_for_the_rank_that_was_waited_for(void **state)
{
	(void)state;
	expect(PLAYED(.late = 1 << 5, .delay_ns = 400 * MS, .every = 10), "slow_step", 0,
	       "One step in every 10 of job (pid 105 on n2, rank 5)");
}

static void a_late_ranks_time_is_in_one_cost(void **state)
{
	(void)state;
	expect(PLAYED(.late = 1 << 5, .delay_ns = 400 * MS, .every = 10), "slow_step", 0,
	       "All of this time is counted in the cost of the straggler");
	expect(PLAYED(.late = 1 << 5, .delay_ns = 400 * MS, .every = 10), "straggler", 2400,
	       "Rank 5");
	/* One late step makes no straggler. */
	expect(PLAYED(.late = 1 << 5, .delay_ns = 400 * MS, .every = 50), "slow_step", 400,
	       "Step 50 of job (pid 105");
}

/* Steps of 200, 300 and 400 ms: the median is 300 and the spread 100. Every ninth has a stall. */
static struct totals *scattered(long long last_stall)
{
	struct totals *totals = totals_new();

	now_ns = 0;
	put(totals, KIND_HEADER, "'recording':'a'");
	for (int i = 0; i < STEPS; i++) {
		long long stall = i % 9 != 7 ? 0 : i == 34 ? last_stall : 600;

		put_step(totals, i, STEP(200 + i % 3 * 100 + stall, .loading = stall));
	}
	totals_finish(totals);
	return totals;
}

static void stalls_like_one_that_stands_out_count_with_it(void **state)
{
	(void)state;
	expect(scattered(1000), "slow_step", 3 * 600 + 1000, "One step in every 9");
	expect_none(scattered(600), "slow_step");
}

/* Steps 6, 15, 24 and 33 sleep for 150 ms, and step 20 for `stray`. */
static struct totals *periodic_beside(long long stray)
{
	struct totals *totals = totals_new();

	now_ns = 0;
	put(totals, KIND_HEADER, "'recording':'a'");
	for (int i = 0; i < STEPS; i++) {
		long long sleep = i % 9 == 6 ? 150 : i == ODD_STEP ? stray : 0;

		put_step(totals, i, STEP(10 + sleep, .asleep = sleep));
	}
	totals_finish(totals);
	return totals;
}

static void a_small_stall_does_not_hide_a_period(void **state)
{
	(void)state;
	expect(periodic_beside(20), "slow_step", 4 * 150LL, "One step in every 9");
	expect(periodic_beside(60), "slow_step", 4 * 150 + 60, "5 steps");
}

static void the_schedulers_wait_prevails_over_time_on_a_cpu(void **state)
{
	struct thread_times start = { .on_cpu_ns = 1000, .waiting_ns = 500 };
	struct thread_times end = { .on_cpu_ns = 1030, .waiting_ns = 520 };
	struct thread_states states = thread_states_of(&start, &end, 100);

	(void)state;
	assert_true(states.on_cpu_ns == 30 && states.waiting_ns == 20 && states.blocked_ns == 50);
	/* The hook missed the switch, and took 80 of waiting for running. */
	end = (struct thread_times){ .on_cpu_ns = 1100, .waiting_ns = 580 };
	states = thread_states_of(&start, &end, 100);
	assert_true(states.on_cpu_ns == 20 && states.waiting_ns == 80 && !states.blocked_ns);
	end.waiting_ns = 603;
	states = thread_states_of(&start, &end, 100);
	assert_true(!states.on_cpu_ns && states.waiting_ns == 100 && !states.blocked_ns);
}

static void loading_counts_unless_the_gpu_is_busy_anyway(void **state)
{
	(void)state;
	expect(steady(STEP(100, .loading = 40), 0), "data_starved", 40LL * STEPS, "40% of each");
	expect(steady(STEP(100, .loading = 40), 0.8), "data_starved", 20LL * STEPS, "busy 80%");
	expect_none(steady(STEP(100, .loading = 40), 0.95), "data_starved");
	expect_none(steady(STEP(100, .loading = 10), 0), "data_starved");
	expect_none(with_odd(STEP(9000, .loading = 8900)), "data_starved");
}

static void launches_must_be_many_quick_and_not_waited_for(void **state)
{
	(void)state;
	expect(steady(STEP(20, .launches = 1000), 0), "launch_bound", 0, "one every ~18.0 us");
	expect(steady(STEP(20, .launches = 1000), 0), "launch_bound", 0, "most frequent is add");
	expect(steady(STEP(20, .launches = 1000), 0.4), "launch_bound", 10LL * STEPS, "busy 40%");
	expect_none(steady(STEP(20, .launches = 1000), 0.95), "launch_bound");
	expect_none(steady(STEP(20, .launches = 1000, .device = 8), 0), "launch_bound");
	expect_none(steady(STEP(200, .launches = 1000), 0), "launch_bound");
	/* Most of this step is stepscope's own probes. */
	expect_none(steady(STEP(3, .launches = 1000), 0), "launch_bound");
}

static void waits_must_be_frequent_and_leave_something_to_overlap(void **state)
{
	(void)state;
	expect(steady(STEP(100, .device = 40, .trips = 10), 0), "sync_stall", 36LL * STEPS,
	       "10 times a step");
	expect_none(steady(STEP(100, .device = 40, .trips = 1), 0), "sync_stall");
	expect_none(steady(STEP(100, .device = 97, .trips = 10), 0), "sync_stall");
	expect_none(steady(STEP(100, .device = 2, .trips = 10), 0), "sync_stall");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(no_millisecond_counts_twice),
		cmocka_unit_test(no_more_than_the_excess_is_explained),
		cmocka_unit_test(throttling_explains_only_a_longer_wait_for_the_device),
		cmocka_unit_test(jitter_and_rows_that_are_no_one_step_are_not_slow),
		cmocka_unit_test(a_servers_long_prompt_and_idle_time_are_not_slow),
		cmocka_unit_test(a_job_has_one_finding_for_the_rank_that_was_waited_for),
		cmocka_unit_test(a_late_ranks_time_is_in_one_cost),
		cmocka_unit_test(stalls_like_one_that_stands_out_count_with_it),
		cmocka_unit_test(a_small_stall_does_not_hide_a_period),
		cmocka_unit_test(the_schedulers_wait_prevails_over_time_on_a_cpu),
		cmocka_unit_test(loading_counts_unless_the_gpu_is_busy_anyway),
		cmocka_unit_test(launches_must_be_many_quick_and_not_waited_for),
		cmocka_unit_test(waits_must_be_frequent_and_leave_something_to_overlap),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
