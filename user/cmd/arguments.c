/* argp, with every usage error as one line and exit status 2. */
#include "cmd/arguments.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cmd/quantities.h"
#include "cmd/verbs.h"
#include "model/alloc.h"
#include "model/message.h"

void arguments_error(const struct argp_state *state, const char *format, ...)
{
	char cause[1024];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(cause, sizeof(cause), format, arguments);
	va_end(arguments);
	message("%s; see '%s --help'", cause, state->name);
	exit(EXIT_USAGE);
}

uint32_t arguments_count(const struct argp_state *state, const char *what, const char *text,
			 uint32_t min, uint32_t max)
{
	uint64_t count;

	if (!parse_count(text, &count) || count < min || count > max)
		arguments_error(state, "%s takes a whole number from %u to %u, not '%s'", what, min,
				max, text);
	return (uint32_t)count;
}

/* Without an error stream, argp neither prints its second line nor exits. */
static error_t parse_outer(int key, char *argument, struct argp_state *state)
{
	(void)argument;
	if (key != ARGP_KEY_INIT)
		return ARGP_ERR_UNKNOWN;
	state->err_stream = NULL;
	state->child_inputs[0] = state->input;
	return 0;
}

/* Makes "COMMAND: invalid option -- 'x'\n" into "invalid option -- 'x'". */
static const char *cause_in(char *complaint, const char *command)
{
	size_t length = complaint ? strlen(complaint) : 0, prefix = strlen(command) + strlen(": ");

	if (length <= prefix)
		return "wrong usage";
	complaint[length - 1] = '\0';
	return complaint + prefix;
}

void arguments_parse(const struct argp *argp, int argc, char **argv, unsigned int flags,
		     void *input)
{
	const struct argp_child children[] = { { .argp = argp }, { 0 } };
	const struct argp outer = { .parser = parse_outer, .children = children };
	char *verb = argv[0], *command = alloc_printf("stepscope %s", verb), *complaint = NULL;
	const struct argp_state named = { .name = command };
	size_t size;
	int parsed = argc;

	/* getopt names the faulty option on stderr and nowhere else, so that is caught. */
	FILE *real_stderr = stderr, *caught = open_memstream(&complaint, &size);

	if (caught)
		stderr = caught;
	argv[0] = command;

	error_t error = argp_parse(&outer, argc, argv, flags, &parsed, input);

	argv[0] = verb;
	stderr = real_stderr;
	if (caught)
		fclose(caught);
	if (error)
		arguments_error(&named, "%s", cause_in(complaint, command));
	if (parsed < argc)
		arguments_error(&named, "unexpected argument '%s'", argv[parsed]);
	free(complaint);
	free(command);
}

int64_t arguments_duration(const struct argp_state *state, const char *option, const char *text)
{
	int64_t duration;

	if (!parse_duration(text, &duration) || duration <= 0)
		arguments_error(state, "%s takes a duration such as 10s, 500ms or 5m, not '%s'",
				option, text);
	return duration;
}
