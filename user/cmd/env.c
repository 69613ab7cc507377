/* The verb env: prints the variables with which a job loads the library, for a later attach. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cmd/arguments.h"
#include "cmd/deliver.h"
#include "cmd/verbs.h"
#include "model/message.h"
#include "target/injection.h"

enum syntax {
	SYNTAX_SH,
	SYNTAX_CSH,
	SYNTAX_PLAIN,
};

struct env_options {
	enum syntax syntax;
	const char *library;
};

/* clang-format off */
static const struct argp_option option_table[] = {
	{ "format", 'f', "NAME", 0, "sh (the default), csh, or plain: NAME=VALUE for a container's --env-file, without what is set here", 0 },
	{ "library", 'l', "PATH", 0, "Where the job sees libstepscope.so, if not where stepscope does", 0 },
	{ 0 },
};
/* clang-format on */

static error_t parse_option(int key, char *text, struct argp_state *state)
{
	struct env_options *options = state->input;

	switch (key) {
	case 'f':
		if (strcmp(text, "sh") == 0)
			options->syntax = SYNTAX_SH;
		else if (strcmp(text, "csh") == 0)
			options->syntax = SYNTAX_CSH;
		else if (strcmp(text, "plain") == 0)
			options->syntax = SYNTAX_PLAIN;
		else
			arguments_error(state, "-f takes sh, csh or plain, not '%s'", text);
		break;
	case 'l':
		if (*text != '/')
			arguments_error(state, "--library takes an absolute path, not '%s'", text);
		options->library = text;
		break;
	case ARGP_KEY_ARG:
		arguments_error(state, "unexpected '%s'; to run a command, use record --inject",
				text);
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

static const struct argp parser = {
	.options = option_table,
	.parser = parse_option,
	.doc = "Prints the variables that load libstepscope.so into a job, where it idles until "
	       "stepscope attaches. Needs no privileges.\v"
	       "In a job script: eval \"$(stepscope env)\"",
};

static void print_note(void *context, const char *text)
{
	(void)context;
	message("%s", text);
}

static void print_variable(FILE *out, enum syntax syntax, const char *assignment)
{
	int name_length = (int)strcspn(assignment, "=");

	if (syntax == SYNTAX_PLAIN) {
		fprintf(out, "%s\n", assignment);
		return;
	}
	fprintf(out, syntax == SYNTAX_SH ? "export %.*s='" : "setenv %.*s '", name_length,
		assignment);
	for (const char *at = assignment + name_length + 1; *at; at++) {
		if (*at == '\'')
			fputs("'\\'", out);
		else if (syntax == SYNTAX_CSH && (*at == '!' || *at == '\n'))
			fputc('\\', out);
		fputc(*at, out);
	}
	/* The semicolon serves an eval that joins the lines. */
	fputs("';\n", out);
}

int env_main(int argc, char **argv)
{
	struct env_options options = { 0 };

	arguments_parse(&parser, argc, argv, 0, &options);

	char *library = injection_find_library(options.library), *text = NULL;
	size_t size = 0;
	FILE *out = library ? open_memstream(&text, &size) : NULL;

	if (!out) {
		free(library);
		return EXIT_FAILURE;
	}

	char **variables =
		injection_variables(library, options.syntax != SYNTAX_PLAIN, print_note, NULL);

	for (char **variable = variables; *variable; variable++)
		print_variable(out, options.syntax, *variable);
	fclose(out);

	int status = deliver("-", text, size);

	injection_variables_free(variables);
	free(library);
	free(text);
	return status;
}
