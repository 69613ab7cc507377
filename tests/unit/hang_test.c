/* The rule stuck_collective, on jobs that have hung and on twins that have not. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "analysis/findings.h"
#include "model/clock.h"
#include "rows.h"

#define EPOCH_NS (1700000000 * NS_PER_S)
#define STEPS 8 /* of 100 ms, after which the trouble starts */
#define END_MS 10000
#define WORLD 1
#define OTHER 2

/* Each rank has a recording of its own. The functions below write to the latest. */
static struct totals *totals;
static int64_t now_ms;
static int own_rank;

static void stamp(void *context, const struct row *row)
{
	struct row stamped = *row;

	(void)context;
	stamped.timestamp_ns = EPOCH_NS + now_ms * NS_PER_MS;
	stamped.host = "n1";
	totals_add(totals, &stamped);
}

#define put(ms, ...) (now_ms = (ms), feed_sink((struct row_sink){ stamp, NULL }, __VA_ARGS__))
#define put_own(ms, kind, format, ...) \
	put(ms, kind, "'pid':%d,'key':1," format, 100 + own_rank, ##__VA_ARGS__)

static void attach(int rank, int size)
{
	if (!totals)
		totals = totals_new();
	own_rank = rank;
	put(0, KIND_HEADER, "'recording':'r%d','interval_ns':1000000000", rank);
	put_own(0, KIND_PROCESS, "'comm':'job','rank':%d,'world_size':%d,'job':'7'", rank, size);
}

static void issue(int64_t ms, int group, const char *op, int sequence, int bytes, bool returns)
{
	put_own(1000, KIND_COLLECTIVE,
		"'op':'%s','group':%d,'calls':1,'bytes':%d,'size_class_bytes':%d,'start_ns':%lld,"
		"'first_sequence':%d,'sequence':%d,'sequence_origin':'runtime',"
		"'interval_ns':1000000000%s",
		op, group, bytes, bytes, ms * 1000000LL, sequence, sequence,
		returns ? ",'returns':1,'host_total_ns':1000,'host_max_ns':1000" : "");
}

/* A rank that has made the calls 0 to STEPS - 1 on two groups of all ranks. */
static void run(const char *runtime, int rank, int size)
{
	attach(rank, size);
	for (int group = WORLD; group <= OTHER; group++)
		put_own(0, KIND_GROUP,
			"'group':%d,'runtime':'%s','identity':'%s','size':%d,'own_rank':%d", group,
			runtime, group == WORLD ? "world" : "other", size, rank);
	for (int step = 0; step < STEPS; step++) {
		issue(100LL * step, OTHER, "allreduce", step, 64, true);
		issue(100LL * step + 50, WORLD, "allreduce", step, 64, true);
	}
}

static void wait_until(int64_t ms, const char *fields)
{
	put_own(ms, KIND_PENDING, "'tid':1,'start_ns':900000000,'duration_ns':%lld,%s",
		(ms - 900) * 1000000LL, fields);
}

static void block_until(int64_t ms, int group, const char *op, int bytes)
{
	char fields[200];

	snprintf(fields, sizeof(fields),
		 "'category':'collective','api':'MPI_X','op':'%s','group':%d,'sequence':%d,'bytes':"
		 "%d",
		 op, group, STEPS, bytes);
	issue(900, group, op, STEPS, bytes, false);
	wait_until(ms, fields);
}

static void block(void)
{
	block_until(END_MS, WORLD, "allreduce", 64);
}

static void enqueue(const char *op)
{
	issue(890, WORLD, op, STEPS, 64, true);
}

static void synchronize(void)
{
	wait_until(END_MS, "'category':'sync','api':'cudaStreamSynchronize'");
}

static void found_at(const char *state)
{
	put_own(3000, KIND_SITE,
		"'site':9,'state':'%s','frame':0,'frames':[{'function':'load','file':'a.c','line':"
		"4}]",
		state);
}

static void end_at(int64_t ms)
{
	put(ms, KIND_END, "'reason':'duration','duration_ns':%lld", ms * 1000000LL);
}

#define EACH_RANK(runtime, size)                                              \
	for (int rank = 0; rank < (size) && (run(runtime, rank, size), true); \
	     end_at(END_MS), rank++)

/* With NULL there must be no finding; else one, with all of these words. */
static void expect(const char *words, ...)
{
	char text[4000] = "";
	va_list more;

	totals_finish(totals);

	struct findings findings = findings_of(totals);

	if (findings.count && !strcmp(findings.items->rule, "stuck_collective"))
		snprintf(text, sizeof(text), "%s | %s | %s", findings.items->summary,
			 findings.items->evidence, findings.items->advice);
	findings_clear(&findings);
	totals_free(totals);
	totals = NULL;
	if (!words)
		assert_string_equal(text, "");
	va_start(more, words);
	for (; words; words = va_arg(more, const char *))
		if (!strstr(text, words))
			fail_msg("no '%s' in: %s", words, text);
	va_end(more);
}

static void a_missing_rank_is_named_among_1024(void **state)
{
	(void)state;
	EACH_RANK("openmpi", 1024)
	rank == 517 ? found_at("silent") : block();
	expect("rank 517 never arrived at allreduce number 8 on world",
	       "ranks 0-516,518-1023 have waited 9.10 s", "a.c:4 load", NULL);
}

static void only_a_rank_that_is_alive_may_be_at_work(void **state)
{
	(void)state;
	EACH_RANK("openmpi", 2)
	rank ? block() : found_at("silent");
	expect("9.10 s (a hang, or work or idleness that outlasts the recording) |", NULL);
	EACH_RANK("openmpi", 2)
	rank ? block() : found_at("stopped");
	expect("rank 1 has waited 9.10 s |", NULL);
	EACH_RANK("openmpi", 2)
	block();
	expect("9.10 s (a hang, or a slow call that outlasts the recording) |", NULL);
	EACH_RANK("openmpi", 2)
	if (rank)
		wait_until(END_MS, "'category':'collective','op':'recv','group':1,'peer':0");
	expect("rank 0 never answered recv on world", "or idleness", NULL);
}

static void a_long_list_is_cut_short(void **state)
{
	(void)state;
	EACH_RANK("openmpi", 256)
	if (rank % 2)
		block();
	expect("ranks 0,2,4,", " and others (128 in all) never arrived", NULL);
}

static void a_call_that_returned_is_no_hang(void **state)
{
	(void)state;
	EACH_RANK("openmpi", 2)
	{
		if (rank)
			block_until(9000, WORLD, "allreduce", 64);
		put_own(END_MS, KIND_COLLECTIVE,
			"'op':'allreduce','group':1,'calls':0,'returns':1");
	}
	expect(NULL);
}

static void a_job_that_was_killed_within_the_call_has_hung(void **state)
{
	(void)state;
	for (int hangs = 0; hangs < 2; hangs++) {
		for (int rank = 0; rank < 2; rank++) {
			run("openmpi", rank, 2);
			if (hangs && rank)
				block_until(9000, WORLD, "allreduce", 64);
			put(END_MS, KIND_END, "'reason':'target_exited','duration_ns':10000000000");
		}
		expect(hangs ? "rank 0 never arrived" : NULL, "has ended", NULL);
	}
}

static void a_wait_below_the_threshold_is_no_hang(void **state)
{
	(void)state;
	for (int end_ms = 2800; end_ms <= 2900; end_ms += 100) {
		run("openmpi", 0, 2);
		block_until(end_ms, WORLD, "allreduce", 64);
		end_at(end_ms);
		run("openmpi", 1, 2);
		end_at(end_ms);
		expect(end_ms == 2900 ? "rank 1 never arrived" : NULL, NULL);
	}
}

static void a_pause_of_all_ranks_is_no_hang(void **state)
{
	(void)state;
	EACH_RANK("nccl", 4)
	found_at("silent");
	expect(NULL);
}

static void a_recording_that_ends_early_blames_nobody(void **state)
{
	(void)state;
	for (int waits = 0; waits < 2; waits++) {
		run("nccl", 0, 2);
		enqueue("allreduce");
		if (waits)
			synchronize();
		end_at(END_MS);
		run("nccl", 1, 2);
		end_at(1000);
		expect(waits ? "rank 1 was not recorded" : NULL, NULL);
	}
}

static void a_longer_recording_shows_that_the_call_completed(void **state)
{
	(void)state;
	run("openmpi", 0, 2);
	block_until(5000, WORLD, "allreduce", 64);
	end_at(5000);
	run("openmpi", 1, 2);
	put_own(8000, KIND_COLLECTIVE,
		"'op':'allreduce','group':1,'calls':3,'returns':3,'first_sequence':8,'sequence':10,"
		"'sequence_origin':'runtime','start_ns':7500000000");
	end_at(END_MS);
	expect(NULL);
}

static void ranks_without_a_recording_are_not_said_to_be_missing(void **state)
{
	(void)state;
	for (int rank = 0; rank < 2; rank++) {
		run("openmpi", rank, 4);
		block();
		end_at(END_MS);
	}
	expect("ranks 2-3 were not recorded", "record every host", NULL);
}

static void calls_that_differ_are_a_mismatch(void **state)
{
	(void)state;
	EACH_RANK("openmpi", 4)
	block_until(END_MS, WORLD, rank == 3 ? "broadcast" : "allreduce", 64);
	expect("ranks 0-2 issued allreduce of 64 bytes, but rank 3 issued broadcast", NULL);
	EACH_RANK("openmpi", 4)
	block_until(END_MS, WORLD, "allreduce", rank == 3 ? 128 : 64);
	expect("but rank 3 issued allreduce of 128 bytes", NULL);
	EACH_RANK("nccl", 4)
	{
		enqueue(rank == 3 ? "broadcast" : "allreduce");
		synchronize();
	}
	expect("disagree on call number 8", "rank 3 issued broadcast", NULL);
}

static void sizes_may_differ_in_a_v_form(void **state)
{
	(void)state;
	EACH_RANK("openmpi", 4)
	block_until(END_MS, WORLD, "allgatherv", 64 << rank);
	expect("every member has issued allgatherv number 8", NULL);
}

static void where_all_have_arrived_the_fabric_is_suspected(void **state)
{
	(void)state;
	EACH_RANK("openmpi", 4)
	block();
	expect("every member has issued allreduce number 8", "fabric", NULL);
	EACH_RANK("nccl", 4)
	{
		enqueue("allreduce");
		synchronize();
	}
	expect("every member has issued allreduce number 8 on world", "kernel", NULL);
}

static void a_rank_stopped_within_the_call_is_named(void **state)
{
	(void)state;
	EACH_RANK("openmpi", 4)
	{
		block();
		found_at(rank == 1 ? "stopped" : "silent");
	}
	expect("rank 1 was stopped", "ranks 0,2-3 have waited", NULL);
}

static void calls_in_different_orders_are_a_cycle(void **state)
{
	(void)state;
	EACH_RANK("openmpi", 4)
	block_until(END_MS, rank < 3 ? WORLD : OTHER, "allreduce", 64);
	expect("ranks wait for one another", "same order", NULL);
}

static void a_chain_through_a_receive_leads_to_its_sender(void **state)
{
	(void)state;
	EACH_RANK("openmpi", 4)
	{
		if (rank < 2)
			block();
		if (rank == 2)
			wait_until(END_MS,
				   "'category':'collective','op':'recv','group':1,'peer':3");
	}
	expect("rank 3 never arrived", "ranks 0-2 have waited", NULL);
}

static void an_idle_worker_is_no_hang(void **state)
{
	(void)state;
	EACH_RANK("openmpi", 3)
	{
		if (rank == 2)
			wait_until(END_MS,
				   "'category':'collective','op':'recv','group':1,'peer':0");
		else
			put_own(END_MS, KIND_COLLECTIVE, "'op':'send','group':1,'calls':5");
	}
	expect(NULL);
}

static void a_rank_that_is_behind_is_named_without_any_wait(void **state)
{
	(void)state;
	EACH_RANK("nccl", 4)
	if (rank != 2)
		enqueue("allreduce");
	expect("rank 2 never arrived at allreduce number 8", "ranks 0-1,3 have issued it", NULL);
}

static void a_rank_that_waits_for_its_own_device_is_the_cause(void **state)
{
	(void)state;
	EACH_RANK("nccl", 4)
	{
		if (rank != 2)
			enqueue("allreduce");
		synchronize();
	}
	expect("rank 2 never arrived", "it was in cudaStreamSynchronize", NULL);
}

static void a_slow_kernel_of_one_process_is_no_hang(void **state)
{
	(void)state;
	attach(0, 1);
	synchronize();
	end_at(END_MS);
	expect(NULL);
}

static void a_call_from_before_the_attach_must_last_to_the_end(void **state)
{
	(void)state;
	for (int until_ms = 9000; until_ms <= END_MS; until_ms += 1000) {
		attach(0, 2);
		put_own(until_ms, KIND_PENDING,
			"'tid':1,'category':'collective','api':'MPI_Barrier','op':'barrier',"
			"'start_ns':0,'duration_ns':%lld,'before_attach':true",
			until_ms * 1000000LL);
		end_at(END_MS);
		attach(1, 2);
		found_at("silent");
		end_at(END_MS);
		expect(until_ms == END_MS ? "rank 1 is not in MPI_Barrier" : NULL, NULL);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_missing_rank_is_named_among_1024),
		cmocka_unit_test(only_a_rank_that_is_alive_may_be_at_work),
		cmocka_unit_test(a_long_list_is_cut_short),
		cmocka_unit_test(a_call_that_returned_is_no_hang),
		cmocka_unit_test(a_job_that_was_killed_within_the_call_has_hung),
		cmocka_unit_test(a_wait_below_the_threshold_is_no_hang),
		cmocka_unit_test(a_pause_of_all_ranks_is_no_hang),
		cmocka_unit_test(a_recording_that_ends_early_blames_nobody),
		cmocka_unit_test(a_longer_recording_shows_that_the_call_completed),
		cmocka_unit_test(ranks_without_a_recording_are_not_said_to_be_missing),
		cmocka_unit_test(calls_that_differ_are_a_mismatch),
		cmocka_unit_test(sizes_may_differ_in_a_v_form),
		cmocka_unit_test(where_all_have_arrived_the_fabric_is_suspected),
		cmocka_unit_test(a_rank_stopped_within_the_call_is_named),
		cmocka_unit_test(calls_in_different_orders_are_a_cycle),
		cmocka_unit_test(a_chain_through_a_receive_leads_to_its_sender),
		cmocka_unit_test(an_idle_worker_is_no_hang),
		cmocka_unit_test(a_rank_that_is_behind_is_named_without_any_wait),
		cmocka_unit_test(a_rank_that_waits_for_its_own_device_is_the_cause),
		cmocka_unit_test(a_slow_kernel_of_one_process_is_no_hang),
		cmocka_unit_test(a_call_from_before_the_attach_must_last_to_the_end),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
