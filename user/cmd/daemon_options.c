/* The command line of `daemon`. */
#include "cmd/daemon_options.h"

#include "cmd/archive_options.h"
#include "cmd/arguments.h"
#include "model/clock.h"

#define DEFAULT_INTERVAL_NS (10 * NS_PER_S)
#define DEFAULT_MAX_OVERHEAD 0.01

enum {
	OPTION_SOCKET = 512,
	OPTION_LISTEN,
};

/* clang-format off */
static const struct argp_option option_table[] = {
	{ NULL, 0, NULL, 0, "The daemon:", -2 },
	{ "socket", OPTION_SOCKET, "PATH", 0, "Where ctl reaches it (/run/stepscope/control)", 0 },
	{ "listen", OPTION_LISTEN, "[ADDR:]PORT", 0, "Serve /metrics for Prometheus, on loopback unless ADDR is given", 0 },
	{ 0 },
};
/* clang-format on */

static error_t parse_option(int key, char *text, struct argp_state *state)
{
	struct daemon_options *options = state->input;

	switch (key) {
	case OPTION_SOCKET:
		options->socket = text;
		break;
	case OPTION_LISTEN:
		if (!listen_address_parse(&options->listen, text))
			arguments_error(
				state,
				"--listen takes a port up to 65535 and a numeric address, as in "
				"9400, 0.0.0.0:9400 or [::1]:9400, not '%s'",
				text);
		break;
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &options->record;
		state->child_inputs[1] = &options->files;
		break;
	case ARGP_KEY_END:
		if (options->record.target.command)
			arguments_error(state, "the daemon runs no command; use record for that");
		archive_options_check(state, options->record.output, options->files);
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

void daemon_options_parse(struct daemon_options *options, int argc, char **argv)
{
	const struct argp_child children[] = { { .argp = &record_options_argp },
					       { .argp = &archive_options_argp },
					       { 0 } };
	const struct argp parser = {
		.options = option_table,
		.parser = parse_option,
		.args_doc = "[TARGET]",
		.doc = "Records the node's counters, and any target, until it is stopped.",
		.children = children,
	};

	*options = (struct daemon_options){ 0 };
	record_options_init(&options->record, argc, argv);
	options->record.is_daemon = true;
	options->record.settings.interval_ns = DEFAULT_INTERVAL_NS;
	options->record.settings.max_overhead = DEFAULT_MAX_OVERHEAD;
	arguments_parse(&parser, argc, argv, ARGP_IN_ORDER, options);
}
