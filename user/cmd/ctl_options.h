/* The command line of `ctl`. */
#pragma once

#include "control/request.h"

struct ctl_options {
	const char *socket;
	const char *output; /* or NULL */
	bool json;
	int64_t timeout_ns;
	struct request request; /* as far as the command line says */
};

/* Ends the program on wrong usage. */
void ctl_options_parse(struct ctl_options *options, int argc, char **argv);
