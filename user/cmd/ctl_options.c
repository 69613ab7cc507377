/* The command line of `ctl`. */
#include "cmd/ctl_options.h"

#include <stdlib.h>
#include <string.h>

#include "cmd/arguments.h"
#include "cmd/quantities.h"
#include "cmd/record_options.h"
#include "control/socket.h"
#include "model/alloc.h"
#include "model/clock.h"

#define DEFAULT_TIMEOUT_NS (60 * NS_PER_S)

enum {
	OPTION_SOCKET = 512,
	OPTION_JSON,
	OPTION_WAIT,
	OPTION_TIMEOUT,
};

struct parsing {
	struct ctl_options *options;
	struct record_options record;
	int verb_index;
	bool *is_own; /* by argument: it is not passed on to record */
};

/* clang-format off */
static const struct argp_option start_options[] = {
	{ "wait", OPTION_WAIT, NULL, 0, "Wait for the trace's end, and print its summary", 0 },
	{ "socket", OPTION_SOCKET, "PATH", 0, "The daemon's socket (" SOCKET_DEFAULT ")", 0 },
	{ "json", OPTION_JSON, NULL, 0, "Print each trace as a line of JSON", 0 },
	{ "timeout", OPTION_TIMEOUT, "TIME", 0, "Give up if the daemon has not taken the request by then (60s)", 0 },
	{ 0 },
};
/* clang-format on */
#define COMMON_OPTIONS (start_options + 1)

static error_t parse_common(int key, char *text, struct argp_state *state)
{
	struct parsing *parsing = state->input;

	if (key == OPTION_SOCKET)
		parsing->options->socket = text;
	else if (key == OPTION_JSON)
		parsing->options->json = true;
	else if (key == OPTION_WAIT)
		parsing->options->request.wait = true;
	else if (key != OPTION_TIMEOUT)
		return ARGP_ERR_UNKNOWN;
	else if (!parse_duration(text, &parsing->options->timeout_ns) ||
		 !parsing->options->timeout_ns)
		arguments_error(state, "--timeout takes a time, such as 10s or 2m, not '%s'", text);
	if (parsing->is_own) {
		parsing->is_own[state->next - 1] = true;
		parsing->is_own[state->next - 2] |= text == state->argv[state->next - 1];
	}
	return 0;
}

static error_t parse_verb(int key, char *text, struct argp_state *state)
{
	struct parsing *parsing = state->input;
	enum request_verb *verb = &parsing->options->request.verb;

	if (key == ARGP_KEY_NO_ARGS)
		arguments_error(state, "give start, stop or status");
	if (key != ARGP_KEY_ARG)
		return parse_common(key, text, state);
	while (strcmp(text, request_verbs[*verb]) != 0)
		if (++*verb == REQUEST_VERB_COUNT)
			arguments_error(state, "'%s' is not start, stop or status", text);
	parsing->verb_index = state->next - 1;
	state->next = state->argc;
	return 0;
}

static void add_argument(struct request *request, struct argp_state *state, const char *argument)
{
	if (request->argument_count == REQUEST_MAX_ARGUMENTS)
		arguments_error(state, "more than %d arguments", REQUEST_MAX_ARGUMENTS);
	request->arguments[request->argument_count++] = argument;
}

static void pass_on(struct parsing *parsing, struct argp_state *state)
{
	struct request *request = &parsing->options->request;
	const struct record_options *record = &parsing->record;

	if (record->target.command)
		arguments_error(state, "the daemon runs no command; start it and give -p, or use "
				       "record");
	if (record->output && strcmp(record->output, "-") == 0)
		arguments_error(state, "the daemon cannot write to this standard output; give -o a "
				       "file");
	for (int i = 1; i < state->argc; i++) {
		if (parsing->is_own[i] || i == state->quoted - 1)
			continue;
		add_argument(request, state, state->argv[i]);
	}
	/* The last one counts, and the daemon's time zone may not be the client's. */
	if (record->start_at_ns) {
		timestamp_format(parsing->options->start_at, record->start_at_ns);
		add_argument(request, state, "--start-at");
		add_argument(request, state, parsing->options->start_at);
	}
	request->names_pids = record->target.pid_count;
	parsing->options->output = record->output;
}

static error_t parse_start(int key, char *text, struct argp_state *state)
{
	struct parsing *parsing = state->input;

	if (key == ARGP_KEY_INIT)
		state->child_inputs[0] = &parsing->record;
	else if (key == ARGP_KEY_END)
		pass_on(parsing, state);
	else
		return parse_common(key, text, state);
	return 0;
}

static error_t parse_stop(int key, char *text, struct argp_state *state)
{
	uint64_t *trace = &((struct parsing *)state->input)->options->request.trace;

	if (key == ARGP_KEY_NO_ARGS)
		arguments_error(state, "give a trace's number, or all");
	if (key != ARGP_KEY_ARG || state->arg_num)
		return parse_common(key, text, state);
	if (strcmp(text, "all") != 0 && (!parse_count(text, trace) || !*trace))
		arguments_error(state, "'%s' is not a trace's number, or all", text);
	return 0;
}

void ctl_options_parse(struct ctl_options *options, int argc, char **argv)
{
	const struct argp_child children[] = { { .argp = &record_options_argp }, { 0 } };
	const struct argp outer = {
		.options = COMMON_OPTIONS,
		.parser = parse_verb,
		.args_doc = "start [--wait] [OPTION...] TARGET\nstop NUMBER|all\nstatus",
		.doc = "Has this host's daemon run traces, as root. 'stepscope ctl start --help' "
		       "lists their options.",
	};
	const struct argp verbs[] = {
		[REQUEST_START] = { .options = start_options,
				    .parser = parse_start,
				    .args_doc = "TARGET",
				    .doc = "Starts a trace, and prints its number and path. It "
					   "takes "
					   "record's options, except -- COMMAND and -o -.",
				    .children = children },
		[REQUEST_STOP] = { .options = COMMON_OPTIONS,
				   .parser = parse_stop,
				   .args_doc = "NUMBER|all",
				   .doc = "Ends traces, waits for them, and prints their "
					  "summaries." },
		[REQUEST_STATUS] = { .options = COMMON_OPTIONS,
				     .parser = parse_common,
				     .doc = "Lists the running and the recent traces." },
	};
	struct parsing parsing = { .options = options };

	*options =
		(struct ctl_options){ .socket = SOCKET_DEFAULT, .timeout_ns = DEFAULT_TIMEOUT_NS };
	arguments_parse(&outer, argc, argv, ARGP_IN_ORDER, &parsing);
	argc -= parsing.verb_index;
	argv += parsing.verb_index;

	char *verb = argv[0];

	argv[0] = alloc_printf("ctl %s", verb);
	parsing.is_own = alloc_zeroed((size_t)argc, sizeof(bool));
	record_options_init(&parsing.record, argc, argv);
	arguments_parse(&verbs[options->request.verb], argc, argv, ARGP_IN_ORDER, &parsing);
	record_options_clear(&parsing.record);
	free(parsing.is_own);
	free(argv[0]);
	argv[0] = verb;
}
