/* The command line of `daemon`. */
#pragma once

#include "cmd/archive.h"
#include "cmd/listen_address.h"
#include "cmd/record_options.h"

struct daemon_options {
	struct record_options record;
	struct archive_limits files;
	const char *socket; /* NULL for the default */
	struct listen_address listen;
};

/* Ends the program on wrong usage. */
void daemon_options_parse(struct daemon_options *options, int argc, char **argv);
