/* The command line of `top`. */
#include "cmd/top_options.h"

#include <string.h>

#include "cmd/arguments.h"
#include "output/screen.h"

enum {
	OPTION_SORT = 512,
	OPTION_PLAIN,
	OPTION_SUMMARY,
	OPTION_COMMAND_OUTPUT,
};

/* clang-format off */
static const struct argp_option option_table[] = {
	{ NULL, 0, NULL, 0, "The view:", -2 },
	{ "sort", OPTION_SORT, "[-]COLUMN", 0, "Sort by pid, rank, name, rate (the default), time, touch, remote, launches, ioctls or another column; - reverses", 0 },
	{ "plain", OPTION_PLAIN, NULL, 0, "Print a block of text each interval, as into a pipe", 0 },
	{ "summary", OPTION_SUMMARY, NULL, 0, "At the end, print the summary that record prints", 0 },
	{ "command-output", OPTION_COMMAND_OUTPUT, "FILE", 0, "Append the output of -- COMMAND to this file, which leaves the screen and the keys to top", 0 },
	{ 0 },
};
/* clang-format on */

static bool is_named_earlier(size_t table, const char *name)
{
	for (size_t id = 0; id < table; id++)
		for (size_t i = 0; i < top_tables[id].count; i++)
			if (!strcmp(top_tables[id].columns[i].name, name))
				return true;
	return false;
}

static void refuse_sort(struct argp_state *state, const char *text)
{
	char *known = NULL;

	for (size_t id = 0; id < LIVE_TABLES; id++)
		for (size_t i = 0; i < top_tables[id].count; i++)
			if (!is_named_earlier(id, top_tables[id].columns[i].name))
				screen_list(&known, ", ", "%s", top_tables[id].columns[i].name);
	arguments_error(state, "'%s' is not a column; --sort takes %s", text, known);
}

static error_t parse_option(int key, char *text, struct argp_state *state)
{
	struct top_options *options = state->input;

	switch (key) {
	case OPTION_SORT:
		if (!top_view_sort_by(&options->view, text))
			refuse_sort(state, text);
		break;
	case OPTION_PLAIN:
		options->is_plain = true;
		break;
	case OPTION_SUMMARY:
		options->wants_summary = true;
		break;
	case OPTION_COMMAND_OUTPUT:
		options->command_output = text;
		break;
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &options->record;
		break;
	case ARGP_KEY_END:
		if (options->record.output && !strcmp(options->record.output, "-"))
			arguments_error(state, "standard output is the view's; give -o a file");
		if (options->command_output && !options->record.target.command)
			arguments_error(state, "--command-output needs -- COMMAND");
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

void top_options_parse(struct top_options *options, int argc, char **argv)
{
	const struct argp_child children[] = { { .argp = &record_options_argp }, { 0 } };
	const struct argp parser = {
		.options = option_table,
		.parser = parse_option,
		.args_doc = "TARGET\n-- COMMAND...",
		.doc = "Traces a job as root, and shows its processes, GPUs and ports live. "
		       "h lists the keys.",
		.children = children,
	};

	*options = (struct top_options){ 0 };
	record_options_init(&options->record, argc, argv);
	top_view_init(&options->view);
	arguments_parse(&parser, argc, argv, ARGP_IN_ORDER, options);
}
