/* The rule straggler and the bandwidth, on played jobs whose delays are known. */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "analysis/cluster/bandwidth.h"
#include "analysis/cluster/lateness.h"
#include "analysis/findings.h"
#include "model/alloc.h"
#include "played_job.h"

#define DELAY_OF(ranks) .late = (ranks), .delay_ns = 40 * MS

/* Frees `totals`. There are that many stragglers, and each of the texts is in one of them. */
static void expect_texts(struct totals *totals, size_t count, const char *const *texts)
{
	struct findings findings = findings_of(totals);
	char all[8000] = "";
	size_t found = 0;

	for (size_t i = 0; i < findings.count; i++) {
		if (strcmp(findings.items[i].rule, "straggler") != 0)
			continue;
		found++;
		snprintf(strchr(all, 0), 1500, "%s %s %s (%s)\n", findings.items[i].summary,
			 findings.items[i].evidence, findings.items[i].advice,
			 findings.items[i].cost_ns ? "has a cost" : "has no cost");
	}
	if (found != count)
		fail_msg("%zu findings, not %zu: %s", found, count, all);
	for (; *texts; texts++)
		if (!strstr(all, *texts))
			fail_msg("no '%s' in: %s", *texts, all);
	findings_clear(&findings);
	totals_free(totals);
}

#define expect(totals, count, ...) \
	expect_texts(totals, count, (const char *[]){ __VA_ARGS__, NULL })
#define expect_none(totals) expect(totals, 0, "")

static void the_delayed_rank_is_named_and_its_partner_is_not(void **state)
{
	(void)state;
	expect(PLAYED(DELAY_OF(1 << 5)), 1, "Rank 5 (pid 105 on n2)",
	       "by 40.0 ms in 60 of 60 steps", "2.40 s in all, 28% of the time", "has a cost");
	expect(PLAYED(DELAY_OF(1 << 5), .pairs_send = true), 1, "Rank 5", "by 40.0 ms");
	expect(PLAYED(DELAY_OF(1 << 5), .noise_ns = 30 * MS), 1, "Rank 5");
}

static void noise_and_a_single_pause_are_no_stragglers(void **state)
{
	(void)state;
	expect_none(PLAYED(.steps = 60));
	for (int steps = 5; steps <= MOST_STEPS; steps += 15)
		expect_none(PLAYED(.steps = steps, .noise_ns = 200 * MS));
	expect_none(PLAYED(DELAY_OF(1), .rotates = true, .steps = MOST_STEPS));
	expect_none(PLAYED(.late = 2, .delay_ns = 9000 * MS, .every = 100, .noise_ns = 20 * MS));
}

static void the_threshold_is_a_share_of_the_time(void **state)
{
	struct totals *totals = PLAYED(.late = 2, .delay_ns = 4 * MS);

	(void)state;
	totals->thresholds.values[THRESHOLD_STRAGGLER] = 0.03;
	expect(totals, 1, "Rank 1", "by 4.00 ms");
	expect_none(PLAYED(.late = 2, .delay_ns = 4 * MS));
}

static void an_intermittent_straggler_is_found_and_counted_once(void **state)
{
	(void)state;
	expect(PLAYED(.late = 4, .delay_ns = 200 * MS, .every = 6), 1, "Rank 2",
	       "by 200 ms in 10 of 60 steps");
	expect(PLAYED(.late = 4, .delay_ns = 200 * MS, .every = 6, .noise_ns = 30 * MS), 1,
	       "Rank 2", "in 10 of 60 steps");
	expect(PLAYED(.late = 4, .delay_ns = 90 * MS, .every = 6, .pairs_last = true,
		      .counter = "faults", .more = 9000),
	       1, "Rank 2", "by 90.0 ms in 10 of 60 steps",
	       "Page faults: 9,010 a step, against 10");
}

static void several_are_named_and_a_whole_host_is_one(void **state)
{
	(void)state;
	expect(PLAYED(DELAY_OF(0x42)), 2, "Rank 1", "Rank 6");
	expect(PLAYED(DELAY_OF(0xf0)), 1, "All 4 ranks on n2", "by 40.0 ms", "Suspect the host");
	expect(PLAYED(DELAY_OF(0xf0), .has_one_host = true), 4, "Rank 4", "Rank 7");
}

static void the_partner_of_an_unrecorded_straggler_is_not_blamed(void **state)
{
	(void)state;
	expect_none(PLAYED(DELAY_OF(1 << 7), .omits_last_rank = true));
}

static void a_root_is_late_only_if_the_others_wait_for_it_to_come(void **state)
{
	(void)state;
	expect_none(PLAYED(.op = "broadcast", .has_one_host = true));
	expect(PLAYED(DELAY_OF(1), .op = "broadcast", .has_one_host = true), 1, "Rank 0");
}

static void a_clock_offset_neither_makes_nor_hides_a_straggler(void **state)
{
	(void)state;
	for (long long clock_ns = -30 * MS; clock_ns <= 30 * MS; clock_ns += 60 * MS) {
		expect_none(PLAYED(.clock_ns = clock_ns));
		expect_none(PLAYED(.clock_ns = clock_ns, .runtime = "nccl"));
		expect_none(PLAYED(.clock_ns = clock_ns, .runtime = "nccl", .never_syncs = true));
		expect(PLAYED(DELAY_OF(0xf0), .clock_ns = clock_ns, .runtime = "nccl"), 1,
		       "All 4 ranks on n2", "by 40.0 ms", "rests on the waits", "has a cost");
		expect(PLAYED(DELAY_OF(1 << 5), .clock_ns = clock_ns, .runtime = "nccl",
			      .never_syncs = true),
		       1, "Rank 5", "by 40.0 ms", "only with ranks of its own host", "has no cost");
	}
}

static void a_job_without_steps_is_judged_by_periods(void **state)
{
	(void)state;
	expect(PLAYED(DELAY_OF(1 << 5), .has_no_steps = true), 1, "Rank 5", "periods of 500 ms",
	       "--step");
	expect(PLAYED(DELAY_OF(1 << 5), .has_no_steps = true, .pairs_send = true), 1, "Rank 5");
	expect_none(PLAYED(.has_no_steps = true, .noise_ns = 50 * MS, .steps = MOST_STEPS));
}

static void the_advice_follows_what_it_did(void **state)
{
	(void)state;
	expect(PLAYED(DELAY_OF(2), .counter = "data_loading_ns", .more = 40 * MS), 1,
	       "Data loading: 40.0 ms a step", "Its input comes late");
	expect(PLAYED(DELAY_OF(2), .counter = "launches", .more = 500), 1, "more work");
	expect(PLAYED(DELAY_OF(2), .counter = "ioctls", .more = 500), 1, "calls a driver");
	expect(PLAYED(DELAY_OF(2), .counter = "faults", .more = 50), 1, "Compare what it does");
}

static void lateness_is_given_by_rank_and_step(void **state)
{
	struct totals *totals = PLAYED(DELAY_OF(8), .every = 3);
	struct lateness lateness = lateness_of(totals, cluster_job(totals->cluster, 0));

	(void)state;
	assert_int_equal(lateness.columns, 60);
	for (size_t rank = 0; rank < RANKS; rank++)
		for (size_t step = 0; step < lateness.columns; step++)
			assert_float_equal(lateness.late_ns[lateness_cell(&lateness, rank, step)],
					   rank == 3 && step % 3 == 0 ? 40 * MS : 0, 100);
	lateness_clear(&lateness);
	totals_free(totals);
}

/* Frees `totals`. The line of all ranks has these many MiB a millisecond. */
static void expect_rates(struct totals *totals, const char *op, enum bandwidth_timing timing,
			 double algorithm, double bus)
{
	struct bandwidths bandwidths = bandwidths_of(totals);
	const struct bandwidth_line *line = bandwidths_find(
		&bandwidths,
		&(struct bandwidth_line){
			.op = op, .size_class_bytes = MIB, .ranks = RANKS, .timing = timing });

	assert_non_null(line);
	assert_int_equal(line->sample_count, 60);
	assert_float_equal(line->algorithm_bytes_per_s / 1000 / MIB, algorithm, 1e-6);
	assert_float_equal(bandwidth_quantile(line, 0.5) / 1000 / MIB, algorithm, 1e-6);
	assert_float_equal(line->bus_bytes_per_s / 1000 / MIB, bus, 1e-6);
	bandwidths_clear(&bandwidths);
	totals_free(totals);
}

/* The noise lets the calls of two hosts be matched. */
#define MATCHED(...) PLAYED(.noise_ns = 5 * MS, __VA_ARGS__)

static void bandwidth_leaves_out_the_wait_and_has_the_factors_of_nccl_tests(void **state)
{
	static const char *const per_rank[] = { "allgather", "reduce_scatter", "alltoall" };
	static const char *const rooted[] = { "gather", "scatter" };

	(void)state;
	expect_rates(MATCHED(DELAY_OF(2)), "allreduce", BANDWIDTH_LAST_ARRIVAL, 1, 1.75);
	expect_rates(MATCHED(DELAY_OF(2), .calls = 4), "allreduce", BANDWIDTH_LEAST_SUM, 4, 7);
	for (size_t i = 0; i < ARRAY_SIZE(per_rank); i++)
		expect_rates(PLAYED(DELAY_OF(2), .op = per_rank[i], .has_one_host = true),
			     per_rank[i], BANDWIDTH_LAST_ARRIVAL, 8, 7);
	for (size_t i = 0; i < ARRAY_SIZE(rooted); i++)
		expect_rates(PLAYED(.op = rooted[i], .has_one_host = true), rooted[i],
			     BANDWIDTH_LAST_ARRIVAL, 8, 7);
	expect_rates(MATCHED(.op = "alltoall", .runtime = "gloo"), "alltoall",
		     BANDWIDTH_LAST_ARRIVAL, 1, 0.875);
	expect_rates(PLAYED(.op = "reduce", .has_one_host = true), "reduce", BANDWIDTH_LAST_ARRIVAL,
		     1, 1);
	expect_rates(PLAYED(.op = "broadcast", .has_one_host = true), "broadcast",
		     BANDWIDTH_LAST_ARRIVAL, 0.05, 0.05);
}

static void calls_that_only_wall_clocks_match_give_a_lower_bound(void **state)
{
	(void)state;
	expect_rates(PLAYED(DELAY_OF(2)), "allreduce", BANDWIDTH_LEAST_SUM, 1, 1.75);
}

static void expect_gap(struct totals *totals, enum bandwidth_gap gap, uint64_t calls, size_t lines)
{
	struct bandwidths bandwidths = bandwidths_of(totals);

	assert_int_equal(bandwidths.left_out[gap], calls);
	assert_int_equal(bandwidths.count, lines);
	bandwidths_clear(&bandwidths);
	totals_free(totals);
}

static void there_is_no_bandwidth_without_a_true_duration(void **state)
{
	(void)state;
	expect_gap(PLAYED(.runtime = "nccl"), BANDWIDTH_ENQUEUED, 960, 0);
	expect_gap(PLAYED(.op = "iallreduce"), BANDWIDTH_ENQUEUED, 480, 1);
	expect_gap(PLAYED(.omits_last_rank = true), BANDWIDTH_UNMATCHED, 480, 1);
	expect_gap(PLAYED(DELAY_OF(2), .op = "reduce", .has_one_host = true), BANDWIDTH_UNSEPARATED,
		   480, 1);
	expect_gap(PLAYED(.op = "scan"), BANDWIDTH_UNDEFINED, 480, 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_delayed_rank_is_named_and_its_partner_is_not),
		cmocka_unit_test(noise_and_a_single_pause_are_no_stragglers),
		cmocka_unit_test(the_threshold_is_a_share_of_the_time),
		cmocka_unit_test(an_intermittent_straggler_is_found_and_counted_once),
		cmocka_unit_test(several_are_named_and_a_whole_host_is_one),
		cmocka_unit_test(the_partner_of_an_unrecorded_straggler_is_not_blamed),
		cmocka_unit_test(a_root_is_late_only_if_the_others_wait_for_it_to_come),
		cmocka_unit_test(a_clock_offset_neither_makes_nor_hides_a_straggler),
		cmocka_unit_test(a_job_without_steps_is_judged_by_periods),
		cmocka_unit_test(the_advice_follows_what_it_did),
		cmocka_unit_test(lateness_is_given_by_rank_and_step),
		cmocka_unit_test(bandwidth_leaves_out_the_wait_and_has_the_factors_of_nccl_tests),
		cmocka_unit_test(calls_that_only_wall_clocks_match_give_a_lower_bound),
		cmocka_unit_test(there_is_no_bandwidth_without_a_true_duration),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
