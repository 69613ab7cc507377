/* The command line of `ctl`. */
#pragma once

#include "control/request.h"
#include "model/timestamp.h"

struct ctl_options {
	const char *socket;
	const char *output; /* or NULL */
	bool json;
	int64_t timeout_ns;
	struct request request;	       /* as far as the command line says */
	char start_at[TIMESTAMP_SIZE]; /* an argument of the request */
};

/* Ends the program on wrong usage. */
void ctl_options_parse(struct ctl_options *options, int argc, char **argv);
