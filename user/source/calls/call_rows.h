/* Sums calls into their rows: launches, copies, collectives, ranges and the like, and events. */
#pragma once

#include "source/calls/span.h"

struct call_rows;

struct call_rows *call_rows_new(struct trace *trace);
void call_rows_free(struct call_rows *rows);

/* Launches of a function that is only counted. */
void call_rows_count_launches(struct call_rows *rows, struct process *process, uint32_t epoch,
			      const char *name, uint64_t calls);

/* Counts the call, and gives it its group's number and its sequence number. */
void call_rows_begin(struct call_rows *rows, struct span *span);
/* `end` is NULL for a call that is not timed. */
void call_rows_end(struct call_rows *rows, const struct span *span, const struct ended_call *end);

/* Writes a row if the open span is of a kind that can hang, and has lasted an interval. */
void call_rows_put_pending(struct call_rows *rows, const struct span *span);

void call_rows_collect(struct call_rows *rows);

/* The name of the kind of row that counts such calls. */
const char *call_rows_category(enum call_role role);
