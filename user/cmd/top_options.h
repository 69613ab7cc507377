/* The command line of `top`. */
#pragma once

#include "cmd/record_options.h"
#include "output/top/view.h"

struct top_options {
	struct record_options record;
	struct top_view view;
	const char *command_output; /* or NULL */
	bool is_plain, wants_summary;
};

/* Ends the program on wrong usage. */
void top_options_parse(struct top_options *options, int argc, char **argv);
