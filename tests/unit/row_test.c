/* A packed row against a plain array of columns. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdlib.h>

#include "model/row.h"

#define ADDED_BY_ANALYSIS 8

static void every_kind_fits(void **state)
{
	(void)state;
	for (size_t kind = 0; kind < KIND_COUNT; kind++)
		assert_in_range(kinds[kind].field_count, 1, ROW_CAPACITY - ADDED_BY_ANALYSIS);
}

static void columns_keep_their_values_in_any_order_of_changes(void **state)
{
	int64_t expected[COL_COUNT] = { 0 };
	unsigned int seed = 1, count = 0;
	struct row row;

	(void)state;
	row_init(&row, KIND_STEP);
	for (int64_t turn = 1; turn < 20000; turn++) {
		enum column_id column = rand_r(&seed) % COL_COUNT;

		if (columns[column].type != TYPE_INTEGER)
			continue;
		count -= expected[column] != 0;
		expected[column] = count < ROW_CAPACITY && rand_r(&seed) % 2 ? turn : 0;
		count += expected[column] != 0;
		if (expected[column])
			row_set_integer(&row, column, turn);
		else
			row_unset(&row, column);
		for (enum column_id each = 0; each < COL_COUNT; each++)
			assert_int_equal(row_has(&row, each) ? row_integer(&row, each) : -1,
					 expected[each] ? expected[each] : -1);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_kind_fits),
		cmocka_unit_test(columns_keep_their_values_in_any_order_of_changes),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
