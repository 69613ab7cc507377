/* One trace, from attaching to the last row. */
#pragma once

#include "cmd/loop.h"
#include "cmd/record_options.h"
#include "target/command.h"

struct recorder;

/* `flush` is called after each interval's rows, and ends the trace by returning false. */
struct recorder_output {
	struct row_sink sink;
	bool (*flush)(void *context);
	void (*reopen)(void *context); /* at SIGHUP; without it, that ends the trace */
	void (*waits)(void *context);  /* once, if it has to wait for --start-at; or NULL */
};

/* Prints the cause and returns NULL on failure. */
struct loop *recorder_loop_new(void);

/*
 * Attaches everything, and starts counting. `command` is NULL for other targets; it is left held.
 * On failure this prints the cause and returns NULL, and `status` may receive the command's.
 * It receives 0 if a signal or the target's end came before the time of --start-at.
 */
struct recorder *recorder_start(const struct record_options *options, struct command *command,
				struct loop *loop, struct recorder_output output, int *status);

/* Traces until the end, and writes the last rows. Returns false if a failure ended it. */
bool recorder_run(struct recorder *recorder);

const struct trace *recorder_trace(const struct recorder *recorder);

/* Detaches. */
void recorder_free(struct recorder *recorder);

/* Prints the line that starts "tracing". */
void recorder_announce(const struct recorder *recorder);
