/* The options --fail-on, --fail-above and --fail-below. */
#pragma once

#include <argp.h>

#include "analysis/diff/gates.h"

/* Takes NAME=VALUE, or ends the program on wrong usage. */
void diff_gates_add(struct gates *gates, const struct argp_state *state, enum gate_test test,
		    const char *text);

/* The names, for --help: text to free(). */
char *diff_gates_help(void);
