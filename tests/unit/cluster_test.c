/* The merged model, of rows and tracks whose answers are known by construction. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "analysis/cluster/cluster.h"
#include "analysis/cluster/series.h"
#include "analysis/cluster/tracks.h"
#include "rows.h"

#define MS 1000000LL

static struct totals *totals;
static int64_t now_ns;
static const char *host;
static uint64_t seed;

static void stamp_and_add(void *context, const struct row *row)
{
	struct row stamped = *row;

	stamped.timestamp_ns = now_ns;
	stamped.host = host;
	totals_add(context, &stamped);
}

#define put(...) feed_sink((struct row_sink){ stamp_and_add, totals }, __VA_ARGS__)

static int set_up(void **state)
{
	(void)state;
	totals = totals_new();
	now_ns = 0;
	seed = 1;
	return 0;
}

static int tear_down(void **state)
{
	(void)state;
	totals_free(totals);
	return 0;
}

static int64_t chance(int64_t below)
{
	seed = seed * 6364136223846793005ULL + 1442695040888963407ULL;
	return (int64_t)(seed >> 33) % below;
}

/* Rank N has key 1 in recording N, and its group 1 is the world. */
static void begin_rank(int rank, int world_size)
{
	host = "node";
	now_ns = 0;
	put(KIND_HEADER, "'recording':'%d'", rank);
	put(KIND_PROCESS, "'key':1,'comm':'a','origin':'attach','rank':%d,'world_size':%d", rank,
	    world_size);
	put(KIND_GROUP,
	    "'key':1,'group':1,'runtime':'mpich','identity':'world','size':%d,'own_rank':%d",
	    world_size, rank);
}

/* A step of 100 ms, which is the job's step `true_step`, with one allreduce. */
static void put_step(int step, int true_step, int sequence)
{
	now_ns = (true_step + 1) * 100 * MS;
	put(KIND_STEP, "'key':1,'step':%d,'steps':1,'start_ns':%lld,'duration_ns':%lld,'faults':%d",
	    step, true_step * 100 * MS, 100 * MS, true_step);
	if (sequence >= 0)
		put(KIND_COLLECTIVE,
		    "'key':1,'group':1,'op':'allreduce','step':%d,'calls':1,'bytes':8,'first_"
		    "sequence':%d,"
		    "'sequence':%d,'start_ns':%lld,'returns':1,'host_total_ns':%lld",
		    step, sequence, sequence, (true_step * 100 + 90) * MS, 5 * MS);
}

static const struct cluster_job *finish(void)
{
	totals_finish(totals);
	return cluster_job(totals->cluster, 0);
}

static void a_series_gives_back_any_values_in_any_order(void **state)
{
	static const int64_t odd[] = { INT64_MIN, INT64_MAX, 0, -1, INT64_MIN + 1, 128 };
	struct series series = { .width = 3 };
	int64_t records[200][3];
	size_t index;

	(void)state;
	for (int i = 0; i < 200; i++) {
		records[i][0] = 2LL * i + 10;
		records[i][1] = odd[chance(6)];
		records[i][2] = chance(1000);
		series_append(&series, records[i]);
	}
	for (int i = 0; i < 1000; i++) {
		int64_t at = chance(200);

		assert_memory_equal(series_at(&series, at), records[at], sizeof(records[at]));
		at = chance(400);
		assert_true(series_find(&series, at + 10, &index));
		assert_int_equal(index, at / 2);
	}
	assert_false(series_find(&series, 9, &index));
	series_clear(&series);
}

/* Every tenth step is slow in both. With `is_shared` they have their jitter in common too. */
static int64_t shift_of_two_tracks(bool is_shared)
{
	struct track anchor = { 0 }, track = { 0 };
	int64_t anchor_ns = 0, track_ns = 5000 * MS;

	for (int i = 0; i < 300; i++) {
		int64_t pace_ns = (i % 10 ? 100 : 400) * MS, jitter_ns = chance(4 * MS);

		anchor_ns += pace_ns + jitter_ns;
		track_ns += pace_ns + (is_shared ? jitter_ns : chance(4 * MS));
		track_add(&anchor, (struct point){ .number = i, .time_ns = anchor_ns });
		if (i >= 37 && (i < 50 || i > 60))
			track_add(&track, (struct point){ .number = i - 37,
							  .time_ns = track_ns + chance(MS / 5) });
	}

	int64_t shift = track_shift_by_pattern(&anchor, &track);

	track_clear(&anchor);
	track_clear(&track);
	return shift;
}

static void a_pattern_is_found_across_a_gap_and_never_where_there_is_none(void **state)
{
	(void)state;
	for (int i = 0; i < 100; i++) {
		assert_int_equal(shift_of_two_tracks(true), 37);
		assert_int_equal(shift_of_two_tracks(false), CLUSTER_UNKNOWN);
	}
}

static void steps_and_calls_are_found_by_their_aligned_numbers(void **state)
{
	struct cluster_step step;

	(void)state;
	for (int rank = 0; rank < 2; rank++) {
		begin_rank(rank, 3);
		for (int i = 3 * rank; i < 6; i++)
			put_step(i - 3 * rank, i, i - 3 * rank);
	}

	const struct cluster_job *job = finish();
	const struct cluster_rank *late = cluster_find_rank(totals->cluster, "1", 1);
	struct cluster_matches *matches = cluster_matches_open(job->groups[0]);

	assert_int_equal(job->alignment, ALIGN_COLLECTIVES);
	assert_false(cluster_step_find(late, 2, &step));
	assert_true(cluster_step_find(late, 4, &step));
	assert_int_equal(cluster_step_counter(&step, COL_FAULTS), 4);
	assert_int_equal(cluster_step_counter(&step, COL_LAUNCHES), CLUSTER_UNKNOWN);
	assert_int_equal(late->members[0]->last.aligned_sequence, 5);
	assert_null(cluster_group_member(job->groups[0], 2));
	assert_int_equal(cluster_group_global_rank(job->groups[0], 2), 2);
	for (int i = 0; i < 6; i++) {
		const struct cluster_match *match = cluster_matches_next(matches);

		assert_int_equal(match->step, i);
		assert_int_equal(match->arrival_count, i < 3 ? 1 : 2);
		assert_int_equal(match->arrivals[match->arrival_count - 1].entry_ns,
				 (i * 100 + 90) * MS);
	}
	assert_null(cluster_matches_next(matches));
	cluster_matches_close(matches);
}

static void a_call_that_returns_in_the_next_file_is_joined(void **state)
{
	(void)state;
	now_ns = 1000 * MS;
	put(KIND_HEADER, "'recording':'0','part':2,'offset_ns':%lld", 1000 * MS);
	put(KIND_COLLECTIVE,
	    "'key':1,'group':1,'op':'reduce','step':0,'calls':1,'bytes':8,"
	    "'first_sequence':1,'start_ns':5,'returns':2,'host_total_ns':70,'host_max_ns':60");
	put(KIND_STEP, "'key':1,'step':1,'steps':1,'start_ns':9,'duration_ns':1");
	begin_rank(0, 1);
	put(KIND_COLLECTIVE, "'key':1,'group':1,'op':'reduce','step':0,'calls':1,'bytes':8,"
			     "'first_sequence':0,'start_ns':7");
	put(KIND_STEP, "'key':1,'step':0,'steps':1,'start_ns':0,'duration_ns':1");

	const struct cluster_job *job = finish();
	struct cluster_matches *matches = cluster_matches_open(job->groups[0]);
	const struct cluster_arrival *arrival = cluster_matches_next(matches)->arrivals;
	struct cluster_step step;

	assert_true(arrival->is_timed);
	assert_int_equal(arrival->calls, 2);
	assert_int_equal(arrival->bytes, 16);
	assert_int_equal(arrival->entry_ns, 7);
	assert_int_equal(arrival->host_total_ns, 70);
	assert_int_equal(arrival->host_max_ns, 60);
	assert_null(cluster_matches_next(matches));
	cluster_matches_close(matches);
	assert_true(cluster_step_at(job->ranks[0], 1, &step));
	assert_int_equal(step.start_ns, 1000 * MS + 9);
}

/* Rank 1 has no call in step 4. */
static int64_t last_call_after_a_gap(bool was_lost)
{
	for (int rank = 0; rank < 2; rank++) {
		begin_rank(rank, 2);
		for (int i = 0; i < 10; i++)
			put_step(i, i, !rank || i < 4 ? i : i == 4 ? -1 : i - 1);
	}
	if (was_lost)
		put(KIND_LOSS, "'source':'calls','count':1");
	return finish()->ranks[1]->members[0]->last.aligned_sequence;
}

static void a_lost_call_is_made_up_for(void **state)
{
	(void)state;
	assert_int_equal(last_call_after_a_gap(true), 9);
}

static void a_call_that_was_never_made_is_not(void **state)
{
	(void)state;
	assert_int_equal(last_call_after_a_gap(false), 8);
}

static void summarised_steps_are_aligned_by_an_estimate(void **state)
{
	(void)state;
	for (int rank = 0; rank < 2; rank++) {
		begin_rank(rank, 2);
		for (int i = 0; i < 5; i++)
			put(KIND_STEP,
			    "'key':1,'step':%d,'steps':1000,'start_ns':%lld,'duration_ns':%lld",
			    i * 1000, (i * 1000 + rank * 345) * MS, 1000 * MS);
	}

	const struct cluster_job *job = finish();

	assert_int_equal(job->alignment, ALIGN_ESTIMATE);
	assert_int_equal(job->ranks[1]->step_shift, 345);
}

/*
 * Two new ranks make even steps from 1 s on, the second 300 ms behind by its clock. Each was blind
 * until then, in the code that `name` gives.
 */
static const struct cluster_job *started(int blind_until_ms, const char *name)
{
	for (int rank = 0; rank < 2; rank++) {
		begin_rank(rank, 2);
		put(KIND_PROCESS, "'key':1,'comm':'a','origin':'exec'");
		put(KIND_BLIND, "'key':1,%s'start_ns':0,'duration_ns':%lld", name,
		    blind_until_ms * MS);
		for (int step = 0; step < 8; step++)
			put_step(step, 10 + 3 * rank + step, -1);
	}
	return finish();
}

static void ranks_that_were_probed_well_before_their_first_step_begin_together(void **state)
{
	const struct cluster_job *job = started(500, "'name':'/a',");

	(void)state;
	assert_int_equal(job->alignment, ALIGN_START);
	assert_int_equal(job->ranks[1]->step_shift, 0);
}

static void ranks_that_may_have_stepped_unprobed_do_not(void **state)
{
	const struct cluster_job *job = started(950, "'name':'/a',");

	(void)state;
	assert_int_equal(job->alignment, ALIGN_WALL_CLOCK);
	assert_int_equal(job->ranks[1]->step_shift, 3);
}

static void code_that_came_and_went_hides_no_step(void **state)
{
	(void)state;
	assert_int_equal(started(950, "")->alignment, ALIGN_START);
}

static void groups_without_an_identity_merge_only_where_they_span_the_job(void **state)
{
	(void)state;
	for (int rank = 0; rank < 4; rank++) {
		begin_rank(rank, 4);
		put_step(0, 0, 0);
		put(KIND_GROUP, "'key':1,'group':2,'runtime':'nccl','size':4,'own_rank':%d", rank);
		put(KIND_GROUP, "'key':1,'group':3,'runtime':'nccl','size':2,'own_rank':%d",
		    rank % 2);
	}

	const struct cluster_rank *rank = finish()->ranks[0];

	assert_int_equal(cluster_find_member(rank, 2)->group->member_count, 4);
	assert_int_equal(cluster_find_member(rank, 3)->group->member_count, 1);
	assert_int_equal(cluster_find_member(rank, 3)->group->basis, GROUP_UNMERGED);
}

static void a_silent_process_is_a_rank_only_where_no_other_is(void **state)
{
	(void)state;
	begin_rank(0, 2);
	put(KIND_PROCESS, "'key':2,'comm':'loader','rank':0,'world_size':2");
	put(KIND_PROCESS, "'key':3,'comm':'a','rank':1,'world_size':2");
	put_step(0, 0, 0);

	const struct cluster_job *job = finish();

	assert_int_equal(cluster_rank_count(totals->cluster), 2);
	assert_null(cluster_find_rank(totals->cluster, "0", 2));
	assert_true(job->ranks[1]->is_silent);
}

static void ranks_that_make_one_call_each_at_different_times_are_one_job(void **state)
{
	(void)state;
	for (int rank = 0; rank < 2; rank++) {
		begin_rank(rank, 2);
		put(KIND_COLLECTIVE,
		    "'key':1,'group':1,'op':'ibarrier','calls':1,'first_sequence':0,'start_ns':%"
		    "lld",
		    (rank + 1) * MS);
	}
	assert_int_equal(finish()->rank_count, 2);
}

static void past_the_limit_every_rank_keeps_its_latest_steps(void **state)
{
	struct cluster_step step;

	(void)state;
	cluster_set_limit(totals->cluster, 256 << 10);
	for (int rank = 0; rank < 2; rank++) {
		begin_rank(rank, 2);
		for (int i = 20 * rank; i < 1500; i++)
			put_step(i - 20 * rank, i, i - 20 * rank);
	}

	const struct cluster_job *job = finish();

	assert_true(cluster_trimmed_rows(totals->cluster) > 5000);
	assert_int_equal(job->ranks[1]->step_shift, 20);
	for (int rank = 0; rank < 2; rank++) {
		assert_true(job->ranks[rank]->is_trimmed);
		assert_false(cluster_step_find(job->ranks[rank], 100, &step));
		assert_true(cluster_step_find(job->ranks[rank], 1499, &step));
	}
}

static void add_wildly(void *context, const struct row *row)
{
	static const int64_t values[] = { 0,	     1,	       2,	  3,	     4,
					  5,	     -1,       1LL << 48, 1LL << 56, -(1LL << 56),
					  INT64_MAX, INT64_MIN };
	struct row wild = *row;

	for (enum column_id column = 0; column < COL_COUNT; column++)
		if (row_has(row, column) && columns[column].type == TYPE_INTEGER &&
		    !row_integer(row, column))
			row_set_integer(&wild, column, values[chance(12)]);
	wild.timestamp_ns = values[chance(12)];
	cluster_add(context, &totals->current->parts, &wild);
}

/* Each 0 becomes any value. */
#define put_wild(...) feed_sink((struct row_sink){ add_wildly, totals->cluster }, __VA_ARGS__)

/* The sanitizers' build is what makes this test strict. */
static void wild_values_leave_it_whole(void **state)
{
	(void)state;
	for (int rank = 0; rank < 6; rank++) {
		host = rank % 2 ? "odd" : "even";
		now_ns = rank < 5 ? 0 : INT64_MAX;
		put(KIND_HEADER, "'recording':'%d'", rank);
		put(KIND_GROUP,
		    "'key':1,'group':1,'runtime':'gloo','identity':'world','size':6,'own_rank':%d",
		    rank);
		for (int i = 0; i < 300; i++) {
			put_wild(KIND_STEP,
				 "'key':1,'step':0,'steps':1,'start_ns':0,'duration_ns':0");
			put_wild(
				KIND_COLLECTIVE,
				"'key':1,'group':1,'op':'barrier','step':0,'calls':0,'first_"
				"sequence':0,"
				"'start_ns':0,'returns':0,'host_total_ns':0,'sequence_origin':'%s'",
				rank < 3 ? "runtime" : "attach");
		}
	}

	const struct cluster_job *job = finish();
	struct cluster_matches *matches = cluster_matches_open(job->groups[0]);

	assert_int_equal(cluster_rank_count(totals->cluster), 6);
	for (const struct cluster_match *match; (match = cluster_matches_next(matches));)
		assert_in_range(match->arrival_count, 1, job->rank_count);
	cluster_matches_close(matches);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_series_gives_back_any_values_in_any_order),
		TEST(a_pattern_is_found_across_a_gap_and_never_where_there_is_none),
		TEST(steps_and_calls_are_found_by_their_aligned_numbers),
		TEST(a_call_that_returns_in_the_next_file_is_joined),
		TEST(a_lost_call_is_made_up_for),
		TEST(a_call_that_was_never_made_is_not),
		TEST(summarised_steps_are_aligned_by_an_estimate),
		TEST(ranks_that_were_probed_well_before_their_first_step_begin_together),
		TEST(ranks_that_may_have_stepped_unprobed_do_not),
		TEST(code_that_came_and_went_hides_no_step),
		TEST(groups_without_an_identity_merge_only_where_they_span_the_job),
		TEST(a_silent_process_is_a_rank_only_where_no_other_is),
		TEST(ranks_that_make_one_call_each_at_different_times_are_one_job),
		TEST(past_the_limit_every_rank_keeps_its_latest_steps),
		TEST(wild_values_leave_it_whole),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
