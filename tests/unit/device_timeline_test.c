/* Device work against steps, ranges and collectives, compared with a count of each moment. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

#include "source/device/timeline.h"

#define TICK 1000000LL /* all times here are in these */
#define MOMENTS 700
#define WORKS 60
#define RANGES 12
#define STEP_TICKS 70
#define STEPS 8

static struct {
	int works, joined_works, ranges, shared;
	struct device_figures figures[RANGES];
	int64_t durations[8]; /* by sequence number */
} seen;

static const char names[RANGES];
static struct device_timeline timeline;

static void on_work(void *context, const struct work *work, const struct host_span *call)
{
	(void)context, (void)work;
	seen.works++;
	seen.joined_works += call != NULL;
}

static void on_range(void *context, const struct host_span *range,
		     const struct device_figures *figures)
{
	(void)context;
	seen.ranges++;
	seen.figures[range->name - names] = *figures;
}

static void on_collective(void *context, const struct host_span *call, int64_t duration_ns)
{
	(void)context;
	seen.shared += duration_ns < 0;
	seen.durations[call->sequence] = duration_ns < 0 ? 0 : duration_ns / TICK;
}

static int reset(void **state)
{
	(void)state;
	device_timeline_clear(&timeline);
	timeline = (struct device_timeline){ .output = { NULL, on_work, on_range, on_collective } };
	memset(&seen, 0, sizeof(seen));
	return 0;
}

static struct work work_of(int category, int tid, int launch, int start, int end)
{
	return (struct work){ .runtime = DEVICE_CUPTI,
			      .category = (uint8_t)category,
			      .tid = tid,
			      .launch_ns = launch * TICK,
			      .start_ns = start * TICK,
			      .end_ns = end * TICK };
}

static void run(int category, int tid, int launch, int start, int end, uint64_t stream)
{
	struct work work = work_of(category, tid, launch, start, end);

	work.stream = stream;
	device_timeline_add(&timeline, &work);
}

static struct host_span *span(enum host_role role, int tid, int start, int end, int number)
{
	struct host_span *opened = device_timeline_open(&timeline, role, tid, start * TICK);

	opened->end_ns = end * TICK;
	opened->name = &names[number];
	opened->sequence = number;
	return opened;
}

static const struct timed_step *step_between(int start, int end)
{
	return step_shares_known(&timeline.steps, start * TICK, end * TICK);
}

static int below(int limit)
{
	return (int)(random() % limit);
}

/* Of the work that `range` launched, or of all for NULL. */
static struct device_figures count_moments(const struct work *works, const struct host_span *range,
					   int since, int until)
{
	struct device_figures sum = { 0 };
	int64_t gap_ns = 0;

	for (int64_t now = since * TICK; now < until * TICK; now += TICK) {
		bool runs[DEVICE_COLLECTIVE + 1] = { 0 };

		for (const struct work *work = works; work < works + WORKS; work++)
			if (work->start_ns <= now && now < work->end_ns &&
			    (!range ||
			     (work->tid == range->tid && host_span_holds(range, work->launch_ns))))
				runs[0] = runs[work->category] = true;
		gap_ns += !runs[0] && (sum.busy_ns || !range) ? TICK : 0;
		if (runs[0] || !range)
			sum.idle_ns = gap_ns;
		sum.busy_ns += runs[0] * TICK;
		sum.compute_ns += runs[DEVICE_KERNEL] * TICK;
		sum.communication_ns += runs[DEVICE_COLLECTIVE] * TICK;
		sum.overlap_ns += (runs[DEVICE_KERNEL] && runs[DEVICE_COLLECTIVE]) * TICK;
	}
	return sum;
}

static void play_at_random(void)
{
	struct host_span ranges[RANGES], *open[RANGES];
	struct work works[WORKS];
	bool has_come[WORKS] = { 0 };

	for (int i = 0; i < WORKS; i++) {
		int launch = 1 + below(500), start = launch + below(90);

		works[i] =
			work_of(1 + below(4), 1 + below(2), launch, start, start + 1 + below(30));
	}
	for (int i = 0, start = 1; i < RANGES; i++, start += below(40))
		ranges[i] = (struct host_span){ .tid = 1 + below(2),
						.start_ns = start * TICK,
						.end_ns = (start + below(200)) * TICK };
	for (int now = 1; now < MOMENTS; now++) {
		if (now % STEP_TICKS == 1)
			device_timeline_begin_step(&timeline, 1, now / STEP_TICKS, now * TICK);
		for (int i = 0; i < RANGES; i++) {
			if (ranges[i].start_ns == now * TICK) {
				open[i] = span(HOST_RANGE, ranges[i].tid, now, 0, i);
				open[i]->end_ns = STILL_OPEN;
			}
			if (ranges[i].end_ns == now * TICK)
				open[i]->end_ns = now * TICK;
		}

		int64_t settled_ns = now * TICK;

		for (int i = 0; i < WORKS; i++) {
			if (!has_come[i] && works[i].end_ns <= now * TICK && !below(4)) {
				device_timeline_add(&timeline, &works[i]);
				has_come[i] = true;
			}
			if (!has_come[i] && works[i].launch_ns < settled_ns)
				settled_ns = works[i].launch_ns;
		}
		if (!below(10) || now == MOMENTS - 1)
			device_timeline_advance(&timeline, settled_ns);
	}
	assert_int_equal(seen.works, WORKS);
	assert_int_equal(seen.ranges, RANGES);
	for (int start = 1; start < STEPS * STEP_TICKS; start += STEP_TICKS) {
		struct device_figures counted =
			count_moments(works, NULL, start, start + STEP_TICKS);
		const struct timed_step *step = step_between(start, start + STEP_TICKS);

		assert_non_null(step);
		assert_memory_equal(&step->figures, &counted, sizeof(counted));
	}
	for (int i = 0; i < RANGES; i++) {
		struct device_figures counted = count_moments(works, &ranges[i], 0, MOMENTS);

		assert_memory_equal(&seen.figures[i], &counted, sizeof(counted));
	}
}

static void steps_and_ranges_equal_a_count_of_each_moment(void **state)
{
	for (unsigned int seed = 1; seed <= 40; seed++) {
		srandom(seed);
		reset(state);
		play_at_random();
	}
}

static void begin_steps_of_ten(void)
{
	for (int i = 1; i <= 4; i++)
		device_timeline_begin_step(&timeline, (uint32_t)i, i, i * 10 * TICK);
}

static void a_loss_leaves_its_steps_and_ranges_without_figures(void **state)
{
	(void)state;
	begin_steps_of_ten();
	span(HOST_RANGE, 1, 11, 19, 0);
	span(HOST_RANGE, 1, 21, 29, 1);
	run(DEVICE_KERNEL, 1, 12, 13, 35, 0);
	device_timeline_spoil(&timeline, 22 * TICK, 24 * TICK);
	device_timeline_advance(&timeline, 45 * TICK);
	assert_int_equal(step_between(10, 20)->figures.busy_ns, 7 * TICK);
	assert_null(step_between(20, 30));
	assert_int_equal(step_between(30, 40)->figures.busy_ns, 5 * TICK);
	assert_int_equal(seen.ranges, 1);
	assert_int_equal(seen.figures[0].busy_ns, 22 * TICK);
}

static void late_work_is_counted_and_spoils_what_it_missed(void **state)
{
	(void)state;
	begin_steps_of_ten();
	span(HOST_RANGE, 1, 11, 39, 0);
	device_timeline_advance(&timeline, 25 * TICK);
	run(DEVICE_KERNEL, 1, 21, 22, 33, 0);
	device_timeline_advance(&timeline, 45 * TICK);
	assert_non_null(step_between(10, 20));
	assert_null(step_between(20, 30));
	assert_int_equal(step_between(30, 40)->figures.busy_ns, 3 * TICK);
	assert_int_equal(seen.ranges, 0);
	assert_int_equal(seen.works, 1);
}

static void steps_that_were_never_settled_have_no_figures(void **state)
{
	(void)state;
	begin_steps_of_ten();
	device_timeline_end(&timeline, 25 * TICK, 50 * TICK);
	assert_non_null(step_between(10, 20));
	assert_null(step_between(20, 30));
	assert_null(step_between(40, 50));
}

static void a_backward_pass_has_the_work_of_other_threads(void **state)
{
	(void)state;
	span(HOST_RANGE, 1, 10, 50, 0);
	span(HOST_BACKWARD, 1, 20, 30, 0);
	run(DEVICE_KERNEL, 2, 15, 15, 16, 0);
	run(DEVICE_KERNEL, 2, 25, 40, 44, 0);
	device_timeline_advance(&timeline, 35 * TICK);
	device_timeline_advance(&timeline, 60 * TICK);
	assert_int_equal(seen.figures[0].busy_ns, 4 * TICK);
}

static void a_collective_has_the_kernel_that_its_thread_launched_within_it(void **state)
{
	(void)state;
	span(HOST_COLLECTIVE, 1, 10, 20, 0);
	span(HOST_COLLECTIVE, 2, 11, 21, 1);
	run(DEVICE_COLLECTIVE, 2, 12, 13, 16, 0);
	run(DEVICE_COLLECTIVE, 1, 13, 40, 47, 0);
	run(DEVICE_COLLECTIVE, 1, 25, 50, 51, 0);
	device_timeline_advance(&timeline, 18 * TICK);
	device_timeline_advance(&timeline, 60 * TICK);
	assert_int_equal(seen.durations[0], 7);
	assert_int_equal(seen.durations[1], 3);
	assert_int_equal(seen.works, 3);
	assert_int_equal(seen.joined_works, 2);
}

static void only_a_call_that_is_alone_in_its_group_is_timed(void **state)
{
	(void)state;
	span(HOST_COLLECTIVE, 1, 10, 11, 0);
	span(HOST_GROUP_END, 1, 12, 13, 0);
	span(HOST_COLLECTIVE, 1, 14, 15, 1);
	span(HOST_GROUP_END, 1, 16, 19, 0);
	run(DEVICE_COLLECTIVE, 1, 17, 20, 29, 0);
	span(HOST_COLLECTIVE, 1, 30, 31, 2);
	span(HOST_GROUP_END, 1, 32, 35, 0);
	run(DEVICE_COLLECTIVE, 1, 33, 40, 45, 0);
	device_timeline_advance(&timeline, 60 * TICK);
	assert_int_equal(seen.shared, 2);
	assert_int_equal(seen.durations[0] + seen.durations[1], 0);
	assert_int_equal(seen.durations[2], 5);
}

static void grouped_calls_with_a_kernel_each_are_told_apart_by_stream(void **state)
{
	(void)state;
	for (int i = 0; i < 4; i++)
		span(HOST_COLLECTIVE, 1, 10 + 3 * i, 12 + 3 * i, i)->group = i % 2;
	span(HOST_GROUP_END, 1, 22, 26, 0);
	run(DEVICE_COLLECTIVE, 1, 11, 11, 12, 7);
	run(DEVICE_COLLECTIVE, 1, 14, 14, 15, 9);
	run(DEVICE_COLLECTIVE, 1, 23, 30, 33, 9);
	run(DEVICE_COLLECTIVE, 1, 24, 31, 39, 7);
	device_timeline_advance(&timeline, 60 * TICK);
	assert_int_equal(seen.durations[2], 8);
	assert_int_equal(seen.durations[3], 3);
}

static void impossible_work_is_refused(void **state)
{
	struct work works[] = { work_of(DEVICE_KERNEL, 1, 1, 3, 2), work_of(9, 1, 1, 2, 3),
				work_of(DEVICE_KERNEL, 1, 1, -2, 3),
				work_of(DEVICE_KERNEL, 1, 1, 2, 9000) };
	struct work sound = work_of(DEVICE_KERNEL, 1, 1, 2, 3);

	(void)state;
	for (size_t i = 0; i < sizeof(works) / sizeof(*works); i++)
		assert_false(work_check(&works[i], 10 * TICK));
	assert_true(work_check(&sound, 10 * TICK));
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, reset, reset)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(steps_and_ranges_equal_a_count_of_each_moment),
		TEST(a_loss_leaves_its_steps_and_ranges_without_figures),
		TEST(late_work_is_counted_and_spoils_what_it_missed),
		TEST(steps_that_were_never_settled_have_no_figures),
		TEST(a_backward_pass_has_the_work_of_other_threads),
		TEST(a_collective_has_the_kernel_that_its_thread_launched_within_it),
		TEST(only_a_call_that_is_alone_in_its_group_is_timed),
		TEST(grouped_calls_with_a_kernel_each_are_told_apart_by_stream),
		TEST(impossible_work_is_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
