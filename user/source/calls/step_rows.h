/* Passes the kernel's groups of steps to the ledger, and follows the window of steps. */
#pragma once

#include "bpf/calls.h"
#include "source/calls/texts.h"
#include "source/trace.h"

/* Start from zeroes but for the first two. */
struct step_rows {
	struct trace *trace;
	struct texts *texts;
	bool any;	   /* step has been seen */
	bool window_ended; /* in some process */
};

/* Before loading: which ranges are boundaries. */
void step_rows_name_boundaries(const struct trace *trace, struct step_name names[STEP_NAMES]);
/* Tells the kernel the window and the highest rate. */
void step_rows_set_limits(const struct trace *trace);

void step_rows_add(struct step_rows *rows, struct process *process,
		   const struct step_record *record);
/* Writes the last step of a process that has ended. */
void step_rows_end(struct step_rows *rows, struct process *process);

/* Whether any process has passed a boundary. */
bool step_rows_exist(const struct step_rows *rows);

/* Whether every process that has steps is past the window. */
bool step_rows_window_is_over(struct step_rows *rows);
