/* The times that --start-at takes. The expected seconds are from date(1). */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

#include "cmd/start_time.h"
#include "model/alloc.h"
#include "model/clock.h"

/* 2026-03-28T22:59:50Z: ten seconds before midnight in Berlin, where summer time then begins. */
#define NOW_NS (1774738790 * NS_PER_S)

static void good_times(void **state)
{
	static const struct {
		const char *text;
		int64_t from_now_ns;
	} cases[] = {
		{ "2026-03-28T23:00:00Z", 10 * NS_PER_S },
		{ "2026-03-29 00:00:00.5+01:00", 10500 * NS_PER_MS },
		{ "@1774738800", 10 * NS_PER_S },
		{ "@1774738790.000000001", 1 },
		{ "+1m30s", 90 * NS_PER_S },
		{ "+0", 0 },
		{ "00:00", 10 * NS_PER_S },
		{ "23:59:45", -5 * NS_PER_S },
		{ "23:00Z", 10 * NS_PER_S },
		{ "9:00", (8 * 3600 + 10) * NS_PER_S },
	};
	int64_t start_ns;

	(void)state;
	setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1);
	tzset();
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_true(start_time_parse(cases[i].text, NOW_NS, &start_ns));
		assert_int_equal(start_ns - NOW_NS, cases[i].from_now_ns);
	}
}

static void bad_times(void **state)
{
	/* clang-format off */
	static const char *const cases[] = {
		"", "30s", "1774738800", "+", "+-1s", "@", "@0", "@-1", "@1.", "@1.5x", "@1774738800000",
		"@99999999999999999999", "24:00", "12:60", "12:00:", "12:00pm", "2026-03-28T23:00:00",
		"1960-01-01T00:00:00Z", "2261-01-01T00:00:00Z",
	};
	/* clang-format on */
	int64_t start_ns;

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_false(start_time_parse(cases[i], NOW_NS, &start_ns));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(good_times),
		cmocka_unit_test(bad_times),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
