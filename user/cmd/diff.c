/* The verb diff: compares two runs. */
#include <stdlib.h>
#include <string.h>

#include "cmd/arguments.h"
#include "cmd/deliver.h"
#include "cmd/deliver_folder.h"
#include "cmd/diff_gates.h"
#include "cmd/inputs.h"
#include "cmd/safe_path.h"
#include "cmd/threshold_options.h"
#include "cmd/verbs.h"
#include "model/alloc.h"
#include "model/message.h"
#include "output/diff/diff.h"

#define FORMAT_NAMES "text, json or markdown"
#define USUAL_TOP 10
#define MAX_TOP 1000000

enum {
	OPTION_FAIL_ON = 256,
	OPTION_FAIL_ABOVE,
	OPTION_FAIL_BELOW,
	OPTION_TOP,
	OPTION_THRESHOLD,
};

enum format {
	FORMAT_TEXT,
	FORMAT_JSON,
	FORMAT_MARKDOWN,
};

struct options {
	enum format format;
	const char *output, *paths[SIDES];
	size_t top;
	struct thresholds thresholds;
	struct gates gates;
};

static enum format format_named(const struct argp_state *state, const char *name)
{
	static const char *const names[] = { "text", "json", "markdown" };

	for (enum format format = 0; format < ARRAY_SIZE(names); format++)
		if (!strcmp(name, names[format]))
			return format;
	arguments_error(state, "'%s' is not a format; use " FORMAT_NAMES, name);
}

static void finish_options(const struct argp_state *state, const struct options *options)
{
	if (!options->paths[AFTER])
		arguments_error(state, "name two recordings or folders: BEFORE and AFTER");
	if (!strcmp(options->paths[BEFORE], "-") && !strcmp(options->paths[AFTER], "-"))
		arguments_error(state, "standard input can be only one of the two; name a file");
	if (options->format == FORMAT_MARKDOWN && !strcmp(options->output, "-"))
		arguments_error(state, "-f markdown writes several files; name a folder with -o");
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
	case OPTION_FAIL_ON:
		diff_gates_add(&options->gates, state, GATE_WORSE, argument);
		return 0;
	case OPTION_FAIL_ABOVE:
		diff_gates_add(&options->gates, state, GATE_ABOVE, argument);
		return 0;
	case OPTION_FAIL_BELOW:
		diff_gates_add(&options->gates, state, GATE_BELOW, argument);
		return 0;
	case OPTION_TOP:
		options->top = arguments_count(state, "--top", argument, 1, MAX_TOP);
		return 0;
	case OPTION_THRESHOLD:
		threshold_options_set(&options->thresholds, state, argument);
		return 0;
	case ARGP_KEY_ARG:
		if (state->arg_num >= SIDES)
			arguments_error(state, "diff takes two paths; put each run's recordings "
					       "in a folder of its own");
		options->paths[state->arg_num] = argument;
		return 0;
	case ARGP_KEY_END:
		finish_options(state, options);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp_option option_table[] = {
	{ "format", 'f', "FORMAT", 0, FORMAT_NAMES " (default: text)", 0 },
	{ "output", 'o', "PATH", 0, "Write to PATH; for markdown, a folder", 0 },
	{ "top", OPTION_TOP, "N", 0, "Lines in each list of ports, source lines or findings", 0 },
	THRESHOLD_OPTION(OPTION_THRESHOLD),
	{ "fail-on", OPTION_FAIL_ON, "NAME=N%", 0,
	  "Fail where a measure is worse by more than N% (a share: N points) and beyond noise", 1 },
	{ "fail-above", OPTION_FAIL_ABOVE, "NAME=VALUE", 0,
	  "Fail where it is above VALUE in AFTER, as in peak_utilization=70%", 2 },
	{ "fail-below", OPTION_FAIL_BELOW, "NAME=VALUE", 0,
	  "Fail where it is below VALUE in AFTER, as in bandwidth=20GB/s", 2 },
	{ 0 },
};

static char *list_measures(int key, const char *text, void *input)
{
	(void)input;
	return key == ARGP_KEY_HELP_EXTRA ? diff_gates_help() : (char *)text;
}

static const struct argp parser = {
	.help_filter = list_measures,
	.options = option_table,
	.parser = parse_option,
	.args_doc = "BEFORE AFTER",
	.doc = "Compares two runs, and tells a change from noise. Needs no privileges."
	       "\vEach is a recording, or a folder of them. The --fail options may be repeated. "
	       "The "
	       "exit status is 3 where one failed, and 4 where one cannot be decided.",
};

static void add_to_run(void *run, const struct row *row)
{
	run_add(run, row);
}

static int read_run(const struct options *options, struct run *run)
{
	struct inputs inputs = { 0 };
	int status = inputs_add(&inputs, run->name) ? EXIT_FAILURE : EXIT_SUCCESS;

	if (!status && strcmp(options->output, "-") != 0 &&
	    inputs_contain(&inputs, options->output)) {
		message("-o %s would overwrite a recording that is being read; choose another path",
			options->output);
		status = EXIT_USAGE;
	}
	if (!status && inputs_read(&inputs, &(struct row_sink){ add_to_run, run }))
		status = EXIT_FAILURE;
	if (!status)
		run_finish(run);
	inputs_clear(&inputs);
	return status;
}

static int write_comparison(const struct options *options, const struct comparison *comparison)
{
	struct bundle bundle = { 0 };
	int status = EXIT_FAILURE;

	if (options->format == FORMAT_MARKDOWN)
		diff_write_markdown(&bundle, comparison, &options->gates, options->top);
	else if (options->format == FORMAT_JSON)
		diff_print_json(bundle_add(&bundle, "diff.json"), comparison, &options->gates);
	else
		diff_print_text(bundle_add(&bundle, "diff.txt"), comparison, &options->gates,
				options->top);
	if (options->format == FORMAT_MARKDOWN)
		status = deliver_folder(options->output, &bundle);
	else if (bundle_finish(&bundle))
		status = deliver(options->output, bundle.files->text, bundle.files->length);
	else
		message("out of memory; raise stepscope's memory limit");
	bundle_clear(&bundle);
	return status;
}

static int compare(struct options *options, const struct run *before, const struct run *after)
{
	static const int statuses[] = { [GATE_PASSED] = EXIT_SUCCESS,
					[GATE_UNDECIDED] = EXIT_GATE_UNDECIDED,
					[GATE_FAILED] = EXIT_GATE_FAILED };
	struct comparison *comparison = comparison_new(before, after, options->top);
	enum gate_outcome outcome = gates_judge(&options->gates, comparison);
	int status = write_comparison(options, comparison);

	for (size_t i = 0; !status && i < options->gates.count; i++) {
		const struct gate *gate = &options->gates.items[i];

		if (gate->outcome != GATE_PASSED)
			message("%s: %s. %s", gate_outcome_names[gate->outcome], gate->text,
				gate->reason);
	}
	comparison_free(comparison);
	return status ? status : statuses[outcome];
}

int diff_main(int argc, char **argv)
{
	struct options options = { .output = "-",
				   .top = USUAL_TOP,
				   .thresholds = thresholds_usual() };

	safe_path_allow_team_links();
	arguments_parse(&parser, argc, argv, 0, &options);

	struct run *before = run_new(options.paths[BEFORE], &options.thresholds);
	struct run *after = run_new(options.paths[AFTER], &options.thresholds);
	int status = read_run(&options, before);

	if (!status)
		status = read_run(&options, after);
	if (!status)
		status = compare(&options, before, after);
	run_free(before);
	run_free(after);
	gates_clear(&options.gates);
	return status;
}
