/* stepscope check: says what works here, what does not, and the remedy. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "cmd/arguments.h"
#include "cmd/check_parts.h"
#include "cmd/own_process.h"
#include "cmd/verbs.h"
#include "model/message.h"
#include "source/sources.h"

struct options {
	struct record_options record;
	bool json;
};

/* clang-format off */
static const struct argp_option option_table[] = {
	{ "pid", 'p', "PID[,PID]", 0, "Also look at these processes and their descendants", 0 },
	{ "sources", 's', "LIST", 0, "Only these sources, which must then work", 0 },
	{ "format", 'f', "FORMAT", 0, "text (the default) or json", 0 },
	{ "verbose", 'v', NULL, 0, "Show why the kernel rejects a program", 0 },
	{ 0 },
};
/* clang-format on */

static error_t parse_option(int key, char *text, struct argp_state *state)
{
	struct options *options = state->input;
	struct argp_state as_record = *state;

	as_record.input = &options->record;
	switch (key) {
	case 'p':
	case 's':
	case 'v':
		return record_options_argp.parser(key, text, &as_record);
	case 'f':
		options->json = strcmp(text, "json") == 0;
		if (!options->json && strcmp(text, "text") != 0)
			arguments_error(state, "-f takes text or json, not '%s'", text);
		return 0;
	case ARGP_KEY_ARG:
		arguments_error(state, "unexpected '%s'; a PID follows -p", text);
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

/* Stacks come with the sources that take them, and those that add to steps need steps. */
static void complete_sources(struct record_options *options)
{
	unsigned int chosen = options->sources & ((1U << SOURCE_COUNT) - 1);

	if (!(options->settings.named_sources >> SOURCE_stacks & 1))
		options->sources &= ~(1U << SOURCE_stacks);
	for (size_t i = 0; i < SOURCE_COUNT; i++) {
		if (chosen >> i & 1 && sources[i]->takes_stacks)
			options->sources |= chosen & 1U << SOURCE_stacks;
		if (options->settings.named_sources >> i & 1 && sources[i]->adds_to_steps)
			options->sources |= 1U << SOURCE_calls;
	}
	if (options->settings.named_sources >> SOURCE_COUNT)
		options->sources |= 1U << SOURCE_calls;
}

static int check(const struct options *options)
{
	const struct record_options *record = &options->record;
	struct checklist list;

	checklist_init(&list);

	struct trial trial = check_sources(&list, record);

	check_system(&list, &trial, record->sources & ~sources_of_node());
	free(trial.refusal);
	if (record->target.mode)
		check_job(&list, record);
	(options->json ? checklist_print_json : checklist_print)(stdout, &list);

	bool passes = checklist_passes(&list);

	checklist_clear(&list);
	if (!fflush(stdout) && !ferror(stdout))
		return passes ? EXIT_SUCCESS : EXIT_FAILURE;
	message("cannot write to standard output: %s; send it elsewhere", strerror(errno));
	return EXIT_FAILURE;
}

int check_main(int argc, char **argv)
{
	static const struct argp parser = {
		.options = option_table,
		.parser = parse_option,
		.doc = "Lists what works on this machine and for a job, with remedies. It changes "
		       "nothing. The exit status is 1 if something has failed.",
	};
	struct options options = { 0 };

	own_process_fill_streams();
	record_options_init(&options.record, argc, argv);
	options.record.sources = (1U << SOURCE_COUNT) - 1;
	arguments_parse(&parser, argc, argv, 0, &options);
	complete_sources(&options.record);
	own_process_set_up(options.record.verbose);

	int status = target_open(&options.record.target) < 0 ? EXIT_FAILURE : check(&options);

	record_options_clear(&options.record);
	return status;
}
