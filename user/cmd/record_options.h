/* The command line of `record`. */
#pragma once

#include <argp.h>

#include "cmd/kind_choice.h"
#include "cmd/threshold_options.h"
#include "source/trace.h"
#include "target/login.h"

struct record_options {
	int argc;
	char **argv; /* from the verb on */
	struct target target;
	struct trace_settings settings;
	unsigned int sources;	      /* a bit for each */
	unsigned int decided_sources; /* put in or left out by -s */
	int64_t duration_ns;	      /* 0 for no limit */
	int64_t start_at_ns;	      /* since the Unix epoch; 0 for at once */
	const char *output;	      /* or NULL */
	struct login *user;	      /* who runs the command, or NULL */
	struct kind_choice kinds;
	struct thresholds thresholds;
	bool is_on_demand; /* a daemon runs it for ctl */
	bool verbose;
	bool is_daemon;
};

/* For a verb that takes these options among its own. Its input has been given the defaults. */
extern const struct argp record_options_argp;
void record_options_init(struct record_options *options, int argc, char **argv);

/* Ends the program on wrong usage. */
void record_options_parse(struct record_options *options, int argc, char **argv);
void record_options_clear(struct record_options *options);
