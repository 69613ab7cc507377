/* Which step a moment belongs to, in the orders and with the gaps that the kernel's news can have.
 */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "bpf/steps.h"
#include "source/cpu/timelines.h"

enum {
	RANK_0 = 1,
	RANK_1,
	WORKER
};

static void begin(struct timelines *lines, uint32_t key, uint32_t epoch, uint64_t time_ns,
		  bool tentative)
{
	struct boundary_record news = {
		{ .type = RECORD_BOUNDARY, .key = key }, time_ns, epoch, tentative
	};

	timelines_add(lines, &news.record);
}

static void end(struct timelines *lines, uint32_t key, struct step_group group)
{
	struct step_record news = { .record = { .type = RECORD_STEP, .key = key }, .group = group };

	timelines_add(lines, &news.record);
}

#define ROW(number, first, count, from, to)          \
	((struct step_group){ .epoch = (number),     \
			      .first_step = (first), \
			      .steps = (count),      \
			      .start_ns = (from),    \
			      .end_ns = (to) })

#define assert_stretch(lines, key, time_ns, expected_step, expected_until_ns) \
	do {                                                                  \
		struct stretch found = timelines_at(lines, key, time_ns);     \
		assert_int_equal(found.step, expected_step);                  \
		assert_int_equal(found.until_ns, expected_until_ns);          \
	} while (0)

static void a_dropped_first_boundary_gives_no_step(void **state)
{
	struct trace_settings settings = { 0 };
	struct timelines *lines = timelines_new(&settings);

	(void)state;
	begin(lines, RANK_0, 1, 100, true);
	begin(lines, RANK_0, 2, 200, false);
	end(lines, RANK_0, ROW(2, 0, 1, 200, 300));
	begin(lines, RANK_0, 3, 300, false);
	assert_stretch(lines, RANK_0, 150, STEPLESS, 200);
	assert_stretch(lines, RANK_0, 200, 0, 300);
	assert_stretch(lines, RANK_0, 300, 1, INT64_MAX);
	timelines_free(lines);
}

static void rows_of_several_steps_need_no_announcement_and_are_trimmed(void **state)
{
	struct trace_settings settings = { 0 };
	struct timelines *lines = timelines_new(&settings);

	(void)state;
	for (uint64_t row = 0; row < 5; row++)
		end(lines, RANK_0, ROW(row + 1, 10 * row, 10, 100 * (row + 1), 100 * (row + 2)));
	assert_stretch(lines, RANK_0, 150, 0, 200);
	timelines_trim(lines, 450);
	assert_stretch(lines, RANK_0, 150, STEPLESS, 400);
	assert_stretch(lines, RANK_0, 450, 30, 500);
	assert_stretch(lines, RANK_0, 650, 50, INT64_MAX);
	timelines_free(lines);
}

static void a_process_without_steps_is_recorded_while_any_window_is_open(void **state)
{
	struct trace_settings settings = { .windowed = true, .first_step = 5, .steps = 1 };
	struct timelines *lines = timelines_new(&settings);

	(void)state;
	begin(lines, RANK_0, 1, 100, false);
	begin(lines, RANK_1, 1, 150, false);
	end(lines, RANK_0, ROW(1, 5, 1, 100, 200));
	timelines_end(lines, RANK_1, 250);
	assert_stretch(lines, RANK_1, 120, UNRECORDED, 150);
	assert_stretch(lines, RANK_1, 150, 5, 250);
	assert_stretch(lines, RANK_0, 220, UNRECORDED, INT64_MAX);
	assert_stretch(lines, WORKER, 50, UNRECORDED, 100);
	assert_stretch(lines, WORKER, 100, STEPLESS, 250);
	assert_stretch(lines, WORKER, 250, UNRECORDED, INT64_MAX);
	timelines_free(lines);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_dropped_first_boundary_gives_no_step),
		cmocka_unit_test(rows_of_several_steps_need_no_announcement_and_are_trimmed),
		cmocka_unit_test(a_process_without_steps_is_recorded_while_any_window_is_open),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
