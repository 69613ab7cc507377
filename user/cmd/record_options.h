/* The command line of `record`. */
#pragma once

#include "source/trace.h"

struct record_options {
	int argc;
	char **argv; /* from the verb on */
	struct target target;
	struct trace_settings settings;
	unsigned int sources; /* a bit for each */
	int64_t duration_ns;  /* 0 for no limit */
	const char *output;   /* or NULL */
	bool verbose;
};

/* Ends the program on wrong usage. */
void record_options_parse(struct record_options *options, int argc, char **argv);
void record_options_clear(struct record_options *options);
