/* Charts' scales and geometry, and the CSV writer. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "model/alloc.h"
#include "output/chart/svg.h"
#include "output/csv.h"
#include "output/screen.h"

static char *text;
static size_t length;

static FILE *begin(void)
{
	free(text);
	return open_memstream(&text, &length);
}

static size_t occurrences(const char *part)
{
	size_t count = 0;

	for (const char *at = text; (at = strstr(at, part)); at++)
		count++;
	return count;
}

static void assert_ticks(struct scale scale, const char *expected)
{
	char *ticks = NULL;

	for (int tick = 0; tick < scale.tick_count; tick++)
		screen_list(&ticks, ",", "%s", scale_tick_words(&scale, tick).text);
	assert_string_equal(ticks, expected);
	free(ticks);
}

static void ticks_are_round_in_their_unit(void **state __attribute__((unused)))
{
	static const struct {
		enum chart_unit unit;
		double greatest;
		const char *ticks;
	} cases[] = {
		{ CHART_SHARE, 1, "0%,20%,40%,60%,80%,100%" },
		{ CHART_BYTES, 7 << 20, "0,2 MiB,4 MiB,6 MiB,8 MiB" },
		{ CHART_TIME, 1.3e6, "0,0.5 ms,1.0 ms,1.5 ms" },
		{ CHART_TIME, 1500e9, "0,5 min,10 min,15 min,20 min,25 min" },
		{ CHART_BYTE_RATE, 12.5e9, "0,5 GB/s,10 GB/s,15 GB/s" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_ticks(scale_of_values(&(struct chart_axis){ .unit = cases[i].unit },
					     cases[i].greatest, 6),
			     cases[i].ticks);
	assert_ticks(scale_of_span(&(struct chart_span){ NULL, CHART_COUNT, 100001, 1, 3 }, 11),
		     "100001,100002,100003");
}

static void a_line_breaks_at_a_gap_and_keeps_a_spike(void **state __attribute__((unused)))
{
	static double values[100000];
	FILE *out = begin();

	for (size_t i = 0; i < ARRAY_SIZE(values); i++)
		values[i] = i >= 40000 && i < 50000 ? NAN : 1;
	values[77777] = 9;
	chart_lines(out,
		    &(struct chart_lines){ .frame.inlined = true,
					   .x = { .step = 1, .count = ARRAY_SIZE(values) },
					   .series = &(struct chart_series){ .values = values },
					   .series_count = 1 });
	fclose(out);
	assert_true(length < 10000);
	assert_int_equal(occurrences("peak 9<"), 1);
	assert_int_equal(occurrences("<style") + occurrences(" id="), 0);

	char *line = strstr(text, "class=\"line");

	memmove(text, line, strlen(line) + 1);
	assert_int_equal(occurrences("M"), 2);
	assert_int_equal(occurrences("V"), 1);
}

static void equal_cells_merge_and_unknown_ones_are_not_drawn(void **state __attribute__((unused)))
{
	const double values[] = { 0, 0, NAN, 0, 0.85, 0.851, 0.9, 1 };
	FILE *out = begin();

	chart_heat(out, &(struct chart_heat){ .x = { .step = 1, .count = 4 },
					      .keys = (int64_t[]){ 5, 6, 7, 8 },
					      .rows = (const char *[]){ "a", "b" },
					      .row_count = 2,
					      .values = values,
					      .value.unit = CHART_SHARE });
	fclose(out);
	assert_non_null(strstr(text, "\"cells h0\" d=\"M0 0.5h2m1 0h1\""));
	assert_non_null(strstr(text, "\"cells h16\" d=\"M0 1.5h1\""));
	assert_non_null(strstr(text, "\"cells h17\" d=\"M1 1.5h2\""));
	assert_int_equal(occurrences("data-key=\""), 4);
}

static void a_large_heat_map_names_its_one_hot_row(void **state __attribute__((unused)))
{
	enum {
		ROWS = 2000,
		COLUMNS = 128
	};
	static double values[ROWS * COLUMNS];
	static const char *rows[ROWS];
	FILE *out = begin();

	for (size_t i = 0; i < ROWS; i++)
		rows[i] = i == 1234 ? "culprit" : "other";
	values[1234 * COLUMNS + 5] = 1;
	chart_heat(out, &(struct chart_heat){ .x = { .step = 1, .count = COLUMNS },
					      .rows = rows,
					      .row_count = ROWS,
					      .values = values,
					      .mark = { "hot", 0.85 } });
	fclose(out);
	assert_true(length < 60000);
	assert_int_equal(occurrences(">culprit</text>"), 1);
	assert_int_equal(occurrences("cells h19"), 1);
}

static void stacked_bars_add_up(void **state __attribute__((unused)))
{
	const struct chart_series series[] = { { .name = "a", .values = (double[]){ 3e6, 1e6 } },
					       { .name = "b", .values = (double[]){ 4e6, NAN } } };
	FILE *out = begin();

	chart_bars(out, &(struct chart_bars){ .categories = (const char *[]){ "x", "y" },
					      .keys = (int64_t[]){ 11, 12 },
					      .category_count = 2,
					      .value.unit = CHART_TIME,
					      .series = series,
					      .series_count = 2,
					      .stacked = true });
	fclose(out);
	assert_int_equal(occurrences(">7 ms</text>"), 1);
	assert_int_equal(occurrences(">1 ms</text>"), 0);
	assert_int_equal(occurrences("<title>y, "), 1);
	assert_int_equal(occurrences("data-key=\"12\""), 1);
}

static void any_value_and_any_name_can_be_drawn(void **state __attribute__((unused)))
{
	const double values[] = { DBL_MAX, -DBL_MAX, INFINITY, NAN, DBL_MIN, 0, -1, 1e29 };
	const char *name = "</text>\xff\x01\xef\xbf\xbe";

	for (size_t i = 0; i < 2 * ARRAY_SIZE(values); i++) {
		const double *value = &values[i / 2];
		size_t count = i % 2;
		struct chart_frame frame = { name, name, true };
		struct chart_span span = { name, CHART_TIME, *value, *value, count };
		struct chart_axis axis = { name, CHART_BYTES, *value };
		struct chart_mark mark = { name, *value };
		struct chart_series series = { name, value, value, value, false };
		struct chart_node nodes[] = { { name, 0 }, { NULL, UINT32_MAX } };
		struct chart_link links[] = { { 0, 1, name, *value, true },
					      { 0, 9, NULL, 0, false } };
		FILE *out = begin();

		chart_lines(out, &(struct chart_lines){ frame, span, axis, &series, 1, mark });
		chart_bars(out, &(struct chart_bars){ frame, name, &name, NULL, count, NULL, axis,
						      &series, 1, mark, false, i & 2 });
		chart_bars(out, &(struct chart_bars){ frame, name, &name, NULL, count, &span, axis,
						      &series, 1, mark, true, false });
		chart_heat(out,
			   &(struct chart_heat){ frame, span, NULL, &name, 1, value, axis, mark });
		chart_topology(out, &(struct chart_topology){ frame, nodes, 2 * count, links, 2,
							      name, name, mark });
		fclose(out);
		assert_int_equal(occurrences("<text"), occurrences("</text>"));
		assert_int_equal(occurrences("nan") + occurrences("inf"), 0);
		assert_null(strpbrk(text, "\xff\x01\xbe"));
	}
}

static void a_cell_is_never_a_formula(void **state __attribute__((unused)))
{
	static const char *const cells[] = { "plain", "a,\"b\"", "=1", " @x", "-", "\t+1", NULL };
	struct csv csv = { .out = begin() };

	for (size_t i = 0; i < ARRAY_SIZE(cells); i++)
		csv_text(&csv, cells[i]);
	csv_real(&csv, NAN);
	csv_real(&csv, 12345678901);
	csv_integer(&csv, -1);
	csv_end_line(&csv);
	fclose(csv.out);
	assert_string_equal(text, "plain,\"a,\"\"b\"\"\",\"'=1\",\"' @x\",\"'-\",\\x09+1,,,"
				  "12345678901,-1\r\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(ticks_are_round_in_their_unit),
		cmocka_unit_test(a_line_breaks_at_a_gap_and_keeps_a_spike),
		cmocka_unit_test(equal_cells_merge_and_unknown_ones_are_not_drawn),
		cmocka_unit_test(a_large_heat_map_names_its_one_hot_row),
		cmocka_unit_test(stacked_bars_add_up),
		cmocka_unit_test(any_value_and_any_name_can_be_drawn),
		cmocka_unit_test(a_cell_is_never_a_formula),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
