/* The verb report: summarises recordings. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cmd/arguments.h"
#include "cmd/deliver.h"
#include "cmd/deliver_folder.h"
#include "cmd/filter_options.h"
#include "cmd/report_export.h"
#include "cmd/report_formats.h"
#include "cmd/report_rows.h"
#include "cmd/safe_path.h"
#include "cmd/threshold_options.h"
#include "cmd/verbs.h"
#include "model/alloc.h"
#include "model/message.h"
#include "output/json.h"
#include "output/markdown/report.h"
#include "output/summary.h"

#define FORMAT_NAMES "text, json, folded, pprof, callgrind, markdown, html, perfetto or csv"
#define MAX_TOP 1000000
#define MAX_STEP 999999999

enum {
	OPTION_MEASURE = 256,
	OPTION_TOP,
	OPTION_START_STEP,
	OPTION_STEPS,
	OPTION_THRESHOLD,
	OPTION_EMBED_SOURCE,
	OPTION_PROGRESS,
};

static const struct format {
	const char *name;
	void (*print)(FILE *out, const struct totals *totals);
	void (*fill)(struct bundle *bundle, const struct totals *totals); /* a folder */
	int (*write)(const struct report_request *request);
	bool rereads; /* it takes the rows themselves, after their totals */
	struct export_format export;
} formats[] = {
	{ "text", .print = summary_print },
	{ "json", .print = summary_print_json },
	{ "markdown", .fill = markdown_report },
	{ "html", .write = report_html },
	{ "perfetto", .write = report_perfetto, .rereads = true },
	{ "csv", .write = report_csv, .rereads = true },
	{ "folded", .export = { export_folded, .detail = PROFILE_BY_STACK } },
	{ "pprof",
	  .export = { export_pprof, PROFILE_BY_STEP, .all_measures = true, .binary = true } },
	{ "callgrind", .export = { export_callgrind, .detail = PROFILE_BY_STACK } },
};

struct options {
	const struct format *format;
	const char *output;
	const char *measure;
	uint64_t top, step_count; /* 0 where not given */
	struct step_window steps;
	struct thresholds thresholds;
	struct filters filters;
	bool embeds_source, shows_progress;
	const char *source_root;
	char **recordings;
	int recording_count;
};

static bool is_terminal(const char *path)
{
	struct safe_path found;

	if (!strcmp(path, "-"))
		return isatty(STDOUT_FILENO);

	bool is_device =
		!safe_path_find(&found, path) && found.handle >= 0 && S_ISCHR(found.status.st_mode);
	int fd = is_device ? safe_path_open(&found, O_WRONLY | O_NONBLOCK) : -1;
	bool terminal = fd >= 0 && isatty(fd);

	if (fd >= 0)
		close(fd);
	safe_path_clear(&found);
	return terminal;
}

static void finish_options(const struct argp_state *state, struct options *options)
{
	const struct format *format = options->format;

	if (options->measure && !format->export.print)
		arguments_error(
			state,
			"--measure is for -f folded, pprof or callgrind; -f %s shows every measure",
			format->name);
	if (options->embeds_source && format->write != report_html)
		arguments_error(state, "--embed-source is for -f html");
	if (format->rereads && (options->top || options->steps.chosen))
		arguments_error(state,
				"-f %s holds every row; choose some with --step-range, not --top, "
				"--start-step or --steps",
				format->name);
	if (options->top && format->export.print)
		arguments_error(
			state,
			"--top is for -f text, json, markdown or html; -f %s holds every stack",
			format->name);
	if (format->fill && !strcmp(options->output, "-"))
		arguments_error(state,
				"-f %s writes a page with figures and data beside it; name a "
				"folder with -o",
				format->name);
	if (format->export.binary && is_terminal(options->output))
		arguments_error(state,
				"-f %s is binary and not for a terminal; name a file with -o",
				format->name);
	options->steps.last = options->step_count
				      ? options->steps.first + (int64_t)options->step_count - 1
				      : INT64_MAX;
}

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
	case OPTION_MEASURE:
		options->measure = argument;
		return 0;
	case OPTION_TOP:
		options->top = arguments_count(state, "--top", argument, 1, MAX_TOP);
		return 0;
	case OPTION_START_STEP:
		options->steps.first =
			(int64_t)arguments_count(state, "--start-step", argument, 0, MAX_STEP);
		options->steps.chosen = true;
		return 0;
	case OPTION_STEPS:
		options->step_count = arguments_count(state, "--steps", argument, 1, MAX_STEP);
		options->steps.chosen = true;
		return 0;
	case OPTION_THRESHOLD:
		threshold_options_set(&options->thresholds, state, argument);
		return 0;
	case OPTION_EMBED_SOURCE:
		options->embeds_source = true;
		options->source_root = argument;
		return 0;
	case OPTION_PROGRESS:
		options->shows_progress = true;
		return 0;
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &options->filters;
		return 0;
	case ARGP_KEY_END:
		finish_options(state, options);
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
	{ "output", 'o', "PATH", 0,
	  "Write to PATH instead of standard output; for markdown and csv, a folder", 0 },
	{ "top", OPTION_TOP, "N", 0, "Lines in each list of sites or regions", 0 },
	{ "measure", OPTION_MEASURE, "NAME", 0,
	  "What folded and callgrind count, and pprof shows first; see below", 0 },
	{ "start-step", OPTION_START_STEP, "N", 0, "CPU and blocked time only from this step on",
	  0 },
	{ "steps", OPTION_STEPS, "N", 0, "CPU and blocked time of only this many steps", 0 },
	THRESHOLD_OPTION(OPTION_THRESHOLD),
	{ "embed-source", OPTION_EMBED_SOURCE, "FOLDER", OPTION_ARG_OPTIONAL,
	  "With -f html, put the annotated source lines into the page, from files below FOLDER (.)",
	  0 },
	{ "progress", OPTION_PROGRESS, NULL, 0,
	  "Say how far the reading is, also where standard error is no terminal", 0 },
	{ 0 },
};

static const struct argp_child children[] = { { &filter_options_argp, 0, "Filters:", 1 }, { 0 } };

static char *list_measures(int key, const char *text, void *input)
{
	(void)input;
	if (key != ARGP_KEY_HELP_EXTRA)
		return (char *)text;

	char *list = alloc_string("Measures:\n");

	for (enum measure_id id = 0; id < MEASURE_COUNT; id++) {
		char *longer =
			alloc_printf("%s  %-19s%s\n", list, measures[id].name, measures[id].help);

		free(list);
		list = longer;
	}
	return list;
}

static const struct argp parser = {
	.help_filter = list_measures,
	.options = option_table,
	.parser = parse_option,
	.children = children,
	.args_doc = "RECORDING...",
	.doc = "Summarises what 'stepscope record -o' wrote. Needs no privileges."
	       "\vA RECORDING is a file, a folder (its *.jsonl files) or - for standard input. "
	       "Several are added up. They may be packed with gzip or zstd.",
};

static int print_report(const struct options *options, const struct totals *totals)
{
	char *text = NULL;
	size_t length;
	FILE *out = open_memstream(&text, &length);
	int status = EXIT_SUCCESS;

	if (out && options->format->print)
		options->format->print(out, totals);
	else if (out)
		status = report_export(out, &options->format->export, totals, options->measure);
	if (!out || fclose(out)) {
		message("out of memory; raise stepscope's memory limit");
		status = EXIT_FAILURE;
	} else if (status == EXIT_SUCCESS) {
		status = deliver(options->output, text, length);
	}
	free(text);
	return status;
}

static int write_folder(const struct options *options, const struct totals *totals)
{
	struct bundle bundle = { 0 };

	options->format->fill(&bundle, totals);

	int status = deliver_folder(options->output, &bundle);

	bundle_clear(&bundle);
	return status;
}

static int report(const struct options *options, struct report_rows *rows, struct totals *totals)
{
	struct inputs *inputs = &rows->inputs;

	inputs->is_repeatable = options->format->rereads;
	inputs->progress.is_forced = options->shows_progress;
	for (int i = 0; i < options->recording_count; i++)
		if (inputs_add(inputs, options->recordings[i]))
			return EXIT_FAILURE;
	if (strcmp(options->output, "-") != 0 && inputs_contain(inputs, options->output)) {
		message("-o %s would overwrite a recording that is being read; choose another path",
			options->output);
		return EXIT_USAGE;
	}
	totals->thresholds = options->thresholds;
	totals->top = options->top;
	totals->profile.steps = options->steps;
	if (options->format->export.print)
		report_export_prepare(&options->format->export, totals);
	if (!report_rows_total(rows, &options->filters, totals))
		return EXIT_FAILURE;
	if (options->steps.chosen && !options->format->export.print &&
	    !totals->profile.total.values[MEASURE_CPU] &&
	    !totals->profile.total.values[MEASURE_BLOCKED])
		message("note: those steps have no CPU or blocked time, and nothing else is kept "
			"by step");
	if (options->format->write)
		return options->format->write(
			&(struct report_request){ options->output, totals, report_rows_again(rows),
						  options->embeds_source, options->source_root });
	return options->format->fill ? write_folder(options, totals)
				     : print_report(options, totals);
}

int report_main(int argc, char **argv)
{
	struct options options = { .format = &formats[0],
				   .output = "-",
				   .thresholds = thresholds_usual() };
	struct report_rows rows = { 0 };

	safe_path_allow_team_links();
	arguments_parse(&parser, argc, argv, 0, &options);

	struct totals *totals = totals_new();
	int status = report(&options, &rows, totals);

	totals_free(totals);
	report_rows_clear(&rows);
	filter_options_clear(&options.filters);
	return status;
}
