/* Starts the child that polls the fabric, and replaces one that ends or hangs. */
#pragma once

#include "source/fabric/board.h"
#include "source/trace.h"

struct supervisor {
	struct trace *trace;
	struct board *board;
	int board_fd, socket;
	pid_t pid;	    /* 0 while there is no child */
	pid_t unburied;	    /* one that has not ended although it was killed */
	int64_t awaited_ns; /* since when the child has had something to do */
	int64_t restart_ns, pause_ns;
	char why[FABRIC_WHY_SIZE]; /* the last child's end; empty while there is a child */
	bool may_pass;		   /* that reason */
	bool is_noted;
	bool is_delayed, is_delay_noted; /* by a long discovery */
};

/* Waits until the child has opened the local port, or has failed to. */
void supervisor_start(struct supervisor *supervisor, struct trace *trace);
void supervisor_stop(struct supervisor *supervisor);

/* Asks for a reading of every port. */
void supervisor_order(struct supervisor *supervisor);

/* Whether there is a child, and it has not served the last order yet. */
bool supervisor_is_busy(struct supervisor *supervisor);

/* Writes one note for a failure, however long it lasts, and tries a new child when it is time. */
void supervisor_tend(struct supervisor *supervisor);
