/* The timeline's sorter, where its pieces do not fit in memory. */
#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "output/perfetto/sorter.h"

#define PIECES 5003 /* a prime, so that multiples give each start once */

/* One is larger than a run's buffer. */
static uint32_t size_at(int64_t start_ns)
{
	return start_ns == 77 ? 100000 : (uint32_t)start_ns % 301;
}

static struct sorter *filled(const char *folder)
{
	struct sorter *sorter = sorter_new(folder, 150000);

	for (int64_t i = 0; i < PIECES; i++) {
		int64_t start_ns = i * 1237 % PIECES;
		struct piece piece = { start_ns, start_ns + 1, .size = size_at(start_ns) };

		memset(sorter_add(sorter, piece), (uint8_t)start_ns, piece.size);
	}
	return sorter;
}

static void expect_next(void *context, const struct piece *piece)
{
	const uint8_t *bytes = (const uint8_t *)(piece + 1);
	int64_t *next_ns = context;

	assert_int_equal(piece->start_ns, *next_ns);
	assert_int_equal(piece->size, size_at(*next_ns));
	for (uint32_t i = 0; i < piece->size; i++)
		assert_int_equal(bytes[i], (uint8_t)*next_ns);
	++*next_ns;
}

static void runs_are_merged_in_order_and_whole(void **state)
{
	struct sorter *sorter = filled("/tmp");
	int64_t next_ns = 0;

	(void)state;
	assert_int_equal(sorter_drain(sorter, expect_next, &next_ns), 0);
	assert_int_equal(next_ns, PIECES);
	sorter_free(sorter);
}

static void a_missing_folder_is_an_error(void **state)
{
	struct sorter *sorter = filled("/dev/null/missing");
	int64_t next_ns = 0;

	(void)state;
	assert_int_equal(sorter_drain(sorter, expect_next, &next_ns), -ENOTDIR);
	assert_int_equal(next_ns, 0);
	sorter_free(sorter);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(runs_are_merged_in_order_and_whole),
		cmocka_unit_test(a_missing_folder_is_an_error),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
