/* Durations, sizes and counts on the command line. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "cmd/quantities.h"
#include "model/alloc.h"

static void durations(void **state)
{
	static const struct {
		const char *text;
		int64_t nanoseconds;
	} good[] = {
		{ "10s", 10000000000 },	   { "10", 10000000000 },      { "250ms", 250000000 },
		{ "1.5m", 90000000000 },   { "1h30m", 5400000000000 }, { ".5", 500000000 },
		{ "2d", 172800000000000 },
	};
	static const char *const bad[] = { "",	   "s",	    "-1s", "1x",  "1m30", "1e3",
					   "0x10", "1.2.3", "nan", "1 s", "1,5s", "999999999999d" };
	int64_t value;

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(good); i++) {
		assert_true(parse_duration(good[i].text, &value));
		assert_int_equal(value, good[i].nanoseconds);
	}
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		assert_false(parse_duration(bad[i], &value));
}

static void sizes_and_counts(void **state)
{
	static const char *const bad[] = {
		"", "-1", "+1", " 1", "1T", "1Kx", "K", "99999999999999999999", "18014398509481984G"
	};
	uint64_t value;

	(void)state;
	assert_true(parse_size("4k", &value) && value == 4096);
	assert_true(parse_size("8MiB", &value) && value == 8388608);
	assert_true(parse_size("1G", &value) && value == 1073741824);
	assert_true(parse_count("010", &value) && value == 10);
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		assert_false(parse_size(bad[i], &value) || parse_count(bad[i], &value));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(durations),
		cmocka_unit_test(sizes_and_counts),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
