/* The daemon's on-demand traces: those that run, and the latest that have ended. */
#pragma once

#include <jansson.h>

#include "cmd/loop.h"
#include "control/launch.h"

#define TRACES_MAX_RUNNING 8
#define TRACES_MAX_ENDED 32

struct on_demand {
	struct on_demand *next;
	struct traces *traces;
	uint64_t number;
	char *path;
	char *target; /* NULL until it is tracing, or waiting for its time */
	pid_t pid;
	struct watch exit, log, ready;
	int64_t started_ns, ended_ns; /* since the Unix epoch; the second is 0 until then */
	int64_t start_at_ns;	      /* likewise; 0 without --start-at */
	int64_t kill_ns;	      /* CLOCK_MONOTONIC; 0 unless it was told to stop */
	int status;		      /* as from waitpid() */
	char *tail;		      /* the end of what it has printed */
	size_t tail_size, printed;
};

struct traces {
	struct loop *loop;
	char *folder; /* absolute; for traces that name no path */
	/* Called when a trace has begun, and when it has ended. */
	void (*changed)(void *context, const struct on_demand *trace);
	void *context;
	struct on_demand *list; /* by number */
	uint64_t last_number;
};

/* Returns NULL on failure, with a text to free() in `refusal`. */
struct on_demand *traces_start(struct traces *traces, const struct request *request,
			       const int folders[FOLDER_COUNT], char **refusal);

/* Kills those that have not obeyed a stop in time. Returns whether any is still to be watched. */
bool traces_enforce(struct traces *traces);

/* Stops all, waits for them without the loop, and frees them. */
void traces_finish(struct traces *traces);

void on_demand_stop(struct on_demand *trace);
json_t *on_demand_describe(const struct on_demand *trace);

/* What it has printed after its first `skipped` bytes, as far as that is kept. */
json_t *on_demand_log(const struct on_demand *trace, size_t skipped);
