/* The verb report: summarises recordings. */
#include <stdlib.h>
#include <string.h>

#include "cmd/arguments.h"
#include "cmd/deliver.h"
#include "cmd/inputs.h"
#include "cmd/verbs.h"
#include "model/alloc.h"
#include "model/message.h"
#include "output/json.h"
#include "output/summary.h"

#define FORMAT_NAMES "text or json"

static const struct format {
	const char *name;
	void (*print)(FILE *out, const struct totals *totals);
} formats[] = {
	{ "text", summary_print },
	{ "json", summary_print_json },
};

struct options {
	const struct format *format;
	const char *output;
	char **recordings;
	int recording_count;
};

static const struct format *format_named(const struct argp_state *state, const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
		if (!strcmp(name, formats[i].name))
			return &formats[i];
	arguments_error(state, "'%s' is not a format; use " FORMAT_NAMES, name);
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct options *options = state->input;

	switch (key) {
	case 'f':
		options->format = format_named(state, argument);
		return 0;
	case 'o':
		if (!*argument)
			arguments_error(state, "-o needs a path, or - for standard output");
		options->output = argument;
		return 0;
	case ARGP_KEY_ARGS:
		options->recordings = state->argv + state->next;
		options->recording_count = state->argc - state->next;
		state->next = state->argc;
		return 0;
	case ARGP_KEY_NO_ARGS:
		arguments_error(state, "name a recording, a folder, or - for standard input");
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp_option option_table[] = {
	{ "format", 'f', "FORMAT", 0, FORMAT_NAMES " (default: text)", 0 },
	{ "output", 'o', "PATH", 0, "Write to PATH instead of standard output", 0 },
	{ 0 },
};

static const struct argp parser = {
	.options = option_table,
	.parser = parse_option,
	.args_doc = "RECORDING...",
	.doc = "Summarises what 'stepscope record -o' wrote. Needs no privileges."
	       "\vA RECORDING is a file, a folder (its *.jsonl files) or - for standard input. "
	       "Several are added up.",
};

static void add_to_totals(void *totals, const struct row *row)
{
	totals_add(totals, row);
}

static int print_report(const struct options *options, const struct totals *totals)
{
	char *text = NULL;
	size_t length;
	FILE *out = open_memstream(&text, &length);
	int status = EXIT_FAILURE;

	if (out)
		options->format->print(out, totals);
	if (!out || fclose(out))
		message("out of memory; raise stepscope's memory limit");
	else
		status = deliver(options->output, text, length);
	free(text);
	return status;
}

static int report(const struct options *options, struct inputs *inputs, struct totals *totals)
{
	for (int i = 0; i < options->recording_count; i++)
		if (inputs_add(inputs, options->recordings[i]))
			return EXIT_FAILURE;
	if (strcmp(options->output, "-") != 0 && inputs_contain(inputs, options->output)) {
		message("-o %s would overwrite a recording that is being read; choose another path",
			options->output);
		return EXIT_USAGE;
	}
	if (inputs_read(inputs, &(struct row_sink){ add_to_totals, totals }))
		return EXIT_FAILURE;
	return print_report(options, totals);
}

int report_main(int argc, char **argv)
{
	struct options options = { .format = &formats[0], .output = "-" };
	struct inputs inputs = { 0 };

	arguments_parse(&parser, argc, argv, 0, &options);

	struct totals *totals = totals_new();
	int status = report(&options, &inputs, totals);

	totals_free(totals);
	inputs_clear(&inputs);
	return status;
}
