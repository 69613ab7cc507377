/* A job's text, and amounts in words. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <stdlib.h>

#include "analysis/words.h"
#include "model/alloc.h"
#include "model/text.h"

static void only_what_is_unsafe_is_escaped(void **state __attribute__((unused)))
{
	static const struct {
		const char *raw, *json, *terminal;
	} cases[] = {
		{ "caf\xc3\xa9 \xf0\x9f\x99\x82", "caf\xc3\xa9 \xf0\x9f\x99\x82",
		  "caf\xc3\xa9 \xf0\x9f\x99\x82" },
		{ "\x1b[0m\n\x7f", "\x1b[0m\n\x7f", "\\x1b[0m\\x0a\\x7f" },
		{ "C1 \xc2\x9b", "C1 \xc2\x9b", "C1 \\xc2\\x9b" },
		{ "cut \xe2\x82", "cut \\xe2\\x82", "cut \\xe2\\x82" },
		{ "overlong \xc0\xaf", "overlong \\xc0\\xaf", "overlong \\xc0\\xaf" },
		{ "\xed\xa0\x80", "\\xed\\xa0\\x80", "\\xed\\xa0\\x80" },
		{ "\xf4\x90\x80\x80", "\\xf4\\x90\\x80\\x80", "\\xf4\\x90\\x80\\x80" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		json_t *json = text_to_json(cases[i].raw);
		char *terminal = text_for_terminal(cases[i].raw);

		assert_string_equal(json_string_value(json), cases[i].json);
		assert_string_equal(terminal, cases[i].terminal);
		json_decref(json);
		free(terminal);
	}
}

static void jansson_accepts_any_bytes_once_escaped(void **state __attribute__((unused)))
{
	unsigned short seed[3] = { 4, 5, 6 };

	for (int round = 0; round < 50000; round++) {
		char raw[8] = { 0 };

		for (size_t i = 0; i < sizeof(raw) - 1; i++)
			raw[i] = (char)(0x70 + nrand48(seed) % 0x90);

		json_t *json = text_to_json(raw);

		assert_non_null(json);
		json_decref(json);
	}
}

static void text_is_cut_between_characters(void **state __attribute__((unused)))
{
	const char *text = "a\xc3\xa9\xe6\xbc\xa2z";

	assert_int_equal(text_width(text), 5);
	assert_int_equal(text_fit(text, 3), 3);
	assert_int_equal(text_fit(text, 4), 6);
}

static void amounts_round_into_the_next_unit(void **state __attribute__((unused)))
{
	assert_string_equal(words_bytes(999).text, "999 B");
	assert_string_equal(words_bytes(1536).text, "1.50 KiB");
	assert_string_equal(words_bytes((1 << 20) - 1).text, "1.00 MiB");
	assert_string_equal(words_bytes(UINT64_MAX).text, "16.0 EiB");
	assert_string_equal(words_bytes_short(412 << 20).text, "412M");
	assert_string_equal(words_duration(999999).text, "1.00 ms");
	assert_string_equal(words_duration(900000000000).text, "15.0 min");
	assert_string_equal(words_count(1234567).text, "1,234,567");
	assert_string_equal(words_count_within(1234567, 6).text, "1.23M");
	assert_string_equal(words_share(1, 1000).text, "<1%");
	assert_string_equal(words_share(999, 1000).text, ">99%");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_what_is_unsafe_is_escaped),
		cmocka_unit_test(jansson_accepts_any_bytes_once_escaped),
		cmocka_unit_test(text_is_cut_between_characters),
		cmocka_unit_test(amounts_round_into_the_next_unit),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
