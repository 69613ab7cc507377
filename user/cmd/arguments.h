/* argp, with every usage error as one line and exit status 2. */
#pragma once

#include <argp.h>
#include <stdint.h>

/*
 * Parses a verb's arguments (argv[0] is the verb), or ends the program: with 0 after --help, with
 * EXIT_USAGE on wrong usage. `flags` are argp_parse()'s, and `input` arrives as state->input.
 */
void arguments_parse(const struct argp *argp, int argc, char **argv, unsigned int flags,
		     void *input);

/* For a parser, in place of argp_error(): prints the text and where help is, and exits. */
void arguments_error(const struct argp_state *state, const char *format, ...)
	__attribute__((format(printf, 2, 3), noreturn));

/* A whole number within the bounds, or such an error about the option `what`. */
uint32_t arguments_count(const struct argp_state *state, const char *what, const char *text,
			 uint32_t min, uint32_t max);

/* Likewise, a duration above 0. */
int64_t arguments_duration(const struct argp_state *state, const char *option, const char *text);
