/* One trace, from attaching to the last row. */
#pragma once

#include "cmd/record_options.h"
#include "target/command.h"

struct recorder;

/* `flush` is called after each interval's rows, and ends the trace by returning false. */
struct recorder_output {
	struct row_sink sink;
	bool (*flush)(void *context);
};

/*
 * Attaches everything, and starts counting. `command` is NULL for other targets; it is left held.
 * On failure this prints the cause and returns NULL, and `status` may receive the command's.
 */
struct recorder *recorder_start(const struct record_options *options, struct command *command,
				struct recorder_output output, int *status);

/* Traces until the end, and writes the last rows. Returns false if a failure ended it. */
bool recorder_run(struct recorder *recorder);

/* Detaches. */
void recorder_free(struct recorder *recorder);

/* "memory by fentry, ioctl by fentry", to free(). */
char *recorder_methods(const struct recorder *recorder);
