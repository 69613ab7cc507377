/* What `record` does once it has its options, for a verb that also shows the trace as it runs. */
#pragma once

#include "cmd/record_options.h"
#include "target/command.h"

/* Each function that returns false or NULL has printed the cause. */
struct record_viewer {
	struct row_sink sink; /* its context is that of the functions too */
	struct command *(*fork)(void *context, char **argv);
	bool (*prepare)(void *context); /* after that, and before any thread starts */
	bool (*begin)(void *context);	/* once all is attached */
	void (*turn)(void *context, const struct trace *trace); /* after each interval's rows */
	bool (*end)(void *context);				/* once all is detached */
	bool wants_summary;
};

/* `viewer` may be NULL. Clears the options, and returns the exit status. */
int record_run(struct record_options *options, const struct record_viewer *viewer);
