/* The rows that a report is made of: those of its inputs that pass its filters. */
#pragma once

#include "analysis/selection.h"
#include "cmd/inputs.h"

/* All zeros is empty. */
struct report_rows {
	struct inputs inputs;
	struct totals *whole; /* these two only with filters */
	struct selection *selection;
};

void report_rows_clear(struct report_rows *rows);

/* Fills and finishes `totals`, which then borrow from `rows`. False once it has said why not. */
bool report_rows_total(struct report_rows *rows, const struct filters *filters,
		       struct totals *totals);

/* After that, where the inputs are repeatable. */
struct row_source report_rows_again(struct report_rows *rows);
