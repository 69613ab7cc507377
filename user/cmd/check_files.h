/* Which of a job's files have symbols and line information. */
#pragma once

#include "output/checklist.h"
#include "probe/inspector.h"

/* Adds it to the list's files. `role` is program, runtime or library. */
void check_file(struct checklist *list, struct inspector *inspector,
		const struct inspected_file *file, const char *role);

/* Adds the job's items "symbols" and "lines". */
void check_files_sum_up(struct checklist *list);
