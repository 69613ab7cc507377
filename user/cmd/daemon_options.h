/* The command line of `daemon`. */
#pragma once

#include "cmd/record_options.h"

struct daemon_options {
	struct record_options record;
	const char *socket; /* NULL for the default */
};

/* Ends the program on wrong usage. */
void daemon_options_parse(struct daemon_options *options, int argc, char **argv);
