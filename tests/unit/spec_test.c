/* Tests how a [FILE:]SYMBOL is split, and which files it covers. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "probe/spec.h"

static void expect_split(const char *text, const char *file, const char *symbol)
{
	struct spec spec;

	assert_null(spec_parse(&spec, text));
	assert_string_equal(spec.text, text);
	assert_string_equal(spec.file ? spec.file : "(any)", file);
	assert_string_equal(spec.symbol, symbol);
	spec_clear(&spec);
}

static void expect_refusal(const char *text, const char *word)
{
	struct spec spec;
	const char *problem = spec_parse(&spec, text);

	assert_non_null(problem ? strstr(problem, word) : NULL);
	spec_clear(&spec);
}

static bool covers(const char *text, const char *path)
{
	struct spec spec;
	bool covered;

	assert_null(spec_parse(&spec, text));
	covered = spec_covers_file(&spec, path);
	spec_clear(&spec);
	return covered;
}

static void splits_at_the_first_single_colon(void **state __attribute__((unused)))
{
	expect_split("step", "(any)", "step");
	expect_split("a::b::step", "(any)", "a::b::step");
	expect_split("py::call", "(any)", "py::call");
	expect_split("label[abi:cxx11]", "(any)", "label[abi:cxx11]");
	expect_split("libfoo.so:a::step", "libfoo.so", "a::step");
	expect_split("libfoo.so:::step", "libfoo.so", "::step");
	expect_split("py:Model.forward", "(any)", "Model.forward");
	expect_split("range:phase: one", "(any)", "phase: one");
	expect_split("./py:step", "./py", "step");
	expect_split("p:step", "p", "step");
}

static void refuses_what_it_cannot_mean(void **state __attribute__((unused)))
{
	expect_refusal("", "symbol is empty");
	expect_refusal("libfoo.so:", "symbol is empty");
	expect_refusal(":step", "file before the colon");
	expect_refusal("libfoo.so:a:step", "more than one");
	expect_refusal("py:", "empty");
	expect_refusal("range:", "empty");
}

static void base_names_cover_longer_versions(void **state __attribute__((unused)))
{
	assert_true(covers("f", "/any/file"));
	assert_true(covers("job:f", "/opt/job"));
	assert_true(covers("libfoo.so:f", "/lib/libfoo.so.1.2"));
	assert_true(covers("libfoo.so.1:f", "/lib/libfoo.so.1.2.3"));
	assert_false(covers("libfoo.so.1:f", "/lib/libfoo.so.12"));
	assert_false(covers("libfoo.so:f", "/lib/libfoo.so.old"));
	assert_false(covers("libfoo.so:f", "/lib/mylibfoo.so"));
	assert_false(covers("job:f", "/opt/job.2"));
}

static void paths_are_compared_through_links(void **state __attribute__((unused)))
{
	char *self = realpath("/proc/self/exe", NULL);

	assert_true(covers("/proc/self/exe:f", self));
	assert_true(covers("/only/in/a/container:f", "/only/in/a/container"));
	assert_false(covers("/bin/sh:f", self));
	assert_false(covers("/missing/a:f", "/missing/b"));
	free(self);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(splits_at_the_first_single_colon),
		cmocka_unit_test(refuses_what_it_cannot_mean),
		cmocka_unit_test(base_names_cover_longer_versions),
		cmocka_unit_test(paths_are_compared_through_links),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
