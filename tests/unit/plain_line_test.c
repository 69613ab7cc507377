/* The short cut past Jansson must read what Jansson reads, or decline. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <stdlib.h>
#include <string.h>

#include "model/alloc.h"
#include "model/plain_line.h"
#include "model/value.h"

#define START(kind) \
	"{\"kind\":\"" kind "\",\"timestamp\":\"2026-01-02T03:04:05.000000006Z\",\"host\":\"n1\","

static const char *const lines[] = {
	START("launch") "\"pid\":10,\"name\":\"a "
			"b\",\"graph\":false,\"stream\":\"0x1f\",\"interval_ns\":0,"
			"\"calls\":999999999999999999,\"estimated\":true,\"observed_share\":0.125}",
	START("port") "\"device\":\"\",\"port\":1,\"interval_ns\":5,\"utilization\":1}",
};

static void assert_same(const struct row *row, const struct field *field, const json_t *value)
{
	enum column_id column = field->column;
	struct row expected;

	assert_int_equal(row_has(row, column), value != NULL);
	assert_true(value || !field->required);
	if (!value)
		return;
	row_init(&expected, row->kind);
	assert_null(value_from_json(&expected, field, value, NULL));
	if (columns[column].type == TYPE_TEXT)
		assert_string_equal(row_text(row, column), row_text(&expected, column));
	else
		assert_int_equal(row_value(row, column).hex, row_value(&expected, column).hex);
}

/* Returns whether the short cut took the line. */
static bool compare(const char *text, size_t length)
{
	static struct plain_line plain;
	int64_t timestamp_ns;
	size_t members = 3;
	struct row row;

	if (!plain_line_read(&plain, text, length, &row))
		return false;

	json_t *object = json_loadb(text, length, JSON_REJECT_DUPLICATES, NULL);
	const struct kind *kind = &kinds[row.kind];

	if (!object)
		fail_msg("took %.*s", (int)length, text);
	assert_string_equal(kind->name, json_string_value(json_object_get(object, "kind")));
	assert_string_equal(row.host, json_string_value(json_object_get(object, "host")));
	assert_true(timestamp_parse(json_string_value(json_object_get(object, "timestamp")),
				    &timestamp_ns));
	assert_int_equal(row.timestamp_ns, timestamp_ns);
	for (size_t i = 0; i < kind->field_count; i++) {
		const json_t *value = json_object_get(object, columns[kind->fields[i].column].name);

		assert_same(&row, &kind->fields[i], value);
		members += value != NULL;
	}
	assert_int_equal(members, json_object_size(object));
	json_decref(object);
	return true;
}

static void every_change_of_one_byte_agrees_with_jansson(void **state __attribute__((unused)))
{
	char text[512];

	for (size_t i = 0; i < ARRAY_SIZE(lines); i++) {
		size_t length = strlen(lines[i]);

		assert_true(compare(lines[i], length));
		for (size_t at = 0; at <= length; at++) {
			assert_int_equal(compare(lines[i], at), at == length);
			memcpy(text, lines[i], at);
			for (int byte = 0; byte < 256; byte++) {
				text[at] = (char)byte;
				memcpy(text + at + 1, lines[i] + at, length - at);
				compare(text, length + 1);
				memcpy(text + at + 1, lines[i] + at + 1, length - at);
				compare(text, length);
			}
		}
	}
}

static void every_cut_and_repeat_agrees_with_jansson(void **state __attribute__((unused)))
{
	char text[512];

	for (size_t i = 0; i < ARRAY_SIZE(lines); i++) {
		int length = (int)strlen(lines[i]), taken = 0;

		for (int end = 0; end <= length; end++)
			for (int start = 0; start <= length; start++)
				taken += compare(text, snprintf(text, sizeof(text), "%.*s%s", end,
								lines[i], lines[i] + start));
		assert_true(taken > length);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_change_of_one_byte_agrees_with_jansson),
		cmocka_unit_test(every_cut_and_repeat_agrees_with_jansson),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
