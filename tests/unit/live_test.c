/* The live picture and its layout, for what a short real run cannot show. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <regex.h>

#include "model/clock.h"
#include "model/text.h"
#include "output/screen.h"
#include "output/top/frame.h"
#include "rows.h"

static struct live *live;
static struct live_picture *picture;
static struct top_view view;

static void add_to_live(void *context, const struct row *row)
{
	live_add(context, row);
}

#define put(...) feed_sink((struct row_sink){ add_to_live, live }, __VA_ARGS__)

static int set_up(void **state)
{
	(void)state;
	live = live_new();
	top_view_init(&view);
	return 0;
}

static int tear_down(void **state)
{
	(void)state;
	live_free(live);
	live_picture_free(picture);
	picture = NULL;
	return 0;
}

/* Process N has key N, PID 4000000 + N and rank N - 1. */
static void turn(int processes, int64_t end_s, int64_t interval_s)
{
	for (int i = 1; i <= processes; i++)
		live_keep(live, &(struct live_process){ (uint32_t)i, 4000000 + i, i - 1,
							"pt_main_thread", NULL });
	live_picture_free(picture);
	picture = live_turn(live, end_s * NS_PER_S, interval_s * NS_PER_S);
}

/* Lines end in ; here. */
static void assert_shows(size_t width, const char *pattern)
{
	struct top_frame frame = { .width = width, .height = 24 };
	char *text = NULL;
	regex_t regex;

	top_frame_fill(&frame, picture, &view, NULL);
	for (size_t i = 0; i < frame.count; i++)
		screen_list(&text, "", "%s;", frame.lines[i].text);
	assert_int_equal(regcomp(&regex, pattern, REG_EXTENDED | REG_NOSUB), 0);
	if (!text || regexec(&regex, text, 0, NULL, 0))
		fail_msg("no '%s' in %s", pattern, text);
	regfree(&regex);
	free(text);
	top_frame_clear(&frame);
}

static void a_step_a_minute_keeps_its_rate_until_it_is_overdue(void **state)
{
	(void)state;
	put(KIND_STEP, "'key':1,'step':4,'steps':1,'start_ns':0,'duration_ns':60000000000");
	turn(1, 61, 1);
	turn(1, 119, 1);
	assert_shows(80, " 4 +0\\.017 +60\\.0s");
	turn(1, 261, 1);
	assert_shows(80, " 4 +<0\\.005 +>200s");
}

static void rates_use_the_true_interval_and_estimates_are_marked(void **state)
{
	(void)state;
	put(KIND_LAUNCH, "'key':1,'calls':900,'estimated':true");
	put(KIND_COLLECTIVE, "'key':1,'calls':60");
	put(KIND_FIRST_TOUCH, "'key':1,'cpu_node':0,'page_node':0,'bytes':%lld", 9 * MIB);
	put(KIND_FIRST_TOUCH, "'key':1,'cpu_node':0,'page_node':1,'bytes':%lld", 3 * MIB);
	turn(2, 3, 3);
	assert_shows(160, " 4\\.0M +25% +~300 +20\\.0 +-[ -]*;4000002 +1 +pt_main_thread[ -]*;");
	turn(2, 4, 1);
	assert_shows(160, " 0 +25% +0 +0 +-");
}

static void pending_calls_and_losses_have_lines_while_they_last(void **state)
{
	(void)state;
	put(KIND_PENDING, "'key':2,'op':'allreduce','duration_ns':12000000000");
	put(KIND_PENDING, "'key':1,'api':'cuStreamSynchronize','duration_ns':2000000000");
	put(KIND_LOSS, "'unit':'ioctls','cause':'ring_full','count':1200");
	put(KIND_IOCTL, "'other':true,'calls':5");
	turn(3, 20, 1);
	assert_shows(80, "Lost now[^;]*1,200 ioctls, ring_full;Folded.*max-keys;"
			 "Pending: 2 of 3; longest is pid 4000002, in allreduce for 12.0 s;");
	assert_shows(160, " allreduce:12\\.0s");
	turn(3, 21, 1);
	assert_shows(80, "Lost earlier, in 1 of.*ring_full;;");
}

static void thousands_of_processes_scroll_fit_any_size_and_leave(void **state)
{
	(void)state;
	for (int i = 1; i <= 5000; i++)
		put(KIND_STEP, "'key':%d,'step':9,'steps':%d,'duration_ns':1000000000", i, i);
	for (int i = 1; i <= 30; i++)
		put(KIND_PORT,
		    "'device':'mlx5','port':%d,'interval_ns':2000000000,'xmit_bytes':4096", i);
	turn(5000, 1, 1);
	assert_shows(80, "PID[^;]*;4005000 +4999 .*mlx5/2 +- +2\\.0K .*more ports");
	top_view_press(&view, picture, TOP_KEY_END);
	assert_shows(80, ";4000001 [^;]*;;PORT.*-5000 of 5000");
	for (size_t side = 1; side < 30; side++) {
		struct top_frame frame = { .width = side * 7 % 90 + 1, .height = side };

		top_frame_fill(&frame, picture, &view, "a note");
		assert_int_equal(frame.count, side);
		for (size_t i = 0; i < frame.count; i++)
			assert_true(text_width(frame.lines[i].text) <= frame.width);
		top_frame_clear(&frame);
	}
	turn(1, 5, 1);
	assert_shows(80, "mlx5/1[ -]*;.*processes 1-1 of 1");
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_step_a_minute_keeps_its_rate_until_it_is_overdue),
		TEST(rates_use_the_true_interval_and_estimates_are_marked),
		TEST(pending_calls_and_losses_have_lines_while_they_last),
		TEST(thousands_of_processes_scroll_fit_any_size_and_leave),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
