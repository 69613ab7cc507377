/* The daemon's options for rotating and keeping its files. */
#pragma once

#include <argp.h>

#include "cmd/archive.h"

/* Its input is a struct archive_limits. */
extern const struct argp archive_options_argp;

/* Ends the program unless `output`, which may be NULL, suits the limits. */
void archive_options_check(const struct argp_state *state, const char *output,
			   struct archive_limits limits);
