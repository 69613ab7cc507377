/* Tests that a request to the daemon arrives whole or is refused. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "control/request.h"

static const struct request sent = {
	.verb = REQUEST_START,
	.wait = true,
	.pid_namespace = 4026531836,
	.sudo_uid = "1000",
	.sudo_gid = "100",
	.path = "/data/\xff\n.jsonl",
	.argument_count = 3,
	.arguments = { "--include", "", "-a" },
};

static void keeps_empty_words_and_any_byte(void **state)
{
	struct request got;
	size_t size;
	char *bytes = request_format(&sent, &size);

	(void)state;
	assert_null(request_parse(&got, bytes, size));
	assert_true(got.verb == REQUEST_START && got.wait && !got.names_pids);
	assert_int_equal(got.pid_namespace, 4026531836);
	assert_string_equal(got.sudo_gid, "100");
	assert_string_equal(got.path, "/data/\xff\n.jsonl");
	assert_int_equal(got.argument_count, 3);
	assert_string_equal(got.arguments[1], "");
	assert_string_equal(got.arguments[2], "-a");
	free(bytes);
}

/* Or a client that is killed while it sends could start a trace without its -d. */
static void refuses_every_shorter_part(void **state)
{
	struct request got;
	size_t size;
	char *bytes = request_format(&sent, &size);

	(void)state;
	while (size--)
		assert_non_null(request_parse(&got, bytes, size));
	free(bytes);
}

static void expect_refusal(const struct request *request, const char *cause)
{
	struct request got;
	size_t size;
	char *bytes = request_format(request, &size);
	const char *fault = request_parse(&got, bytes, size);

	assert_string_equal(fault ? fault : "(accepted)", cause);
	free(bytes);
}

static void refuses_a_command_and_a_relative_path(void **state)
{
	struct request wrong = sent;

	(void)state;
	wrong.path = "here";
	expect_refusal(&wrong, "has a relative path");
	wrong = sent;
	wrong.arguments[0] = "--";
	expect_refusal(&wrong, "holds a command");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(keeps_empty_words_and_any_byte),
		cmocka_unit_test(refuses_every_shorter_part),
		cmocka_unit_test(refuses_a_command_and_a_relative_path),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
