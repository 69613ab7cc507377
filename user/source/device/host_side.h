/*
 * What the device source hears from the calls source, and tells the ledger. `times` is
 * trace->device_times, and may be NULL.
 */
#pragma once

#include "source/device/occupancy.h"

struct hit;
struct span;
struct step_span;

void device_times_boundary(struct device_times *times, const struct hit *hit);
/* After call_rows_begin(), and only for a span that will end. */
void device_times_enter(struct device_times *times, struct span *span);
/* `duration_ns` is negative where the end was not seen. */
void device_times_leave(struct device_times *times, struct span *span, int64_t duration_ns);

/* Whether work that ran in the step may yet be reported. This lasts for a bounded time. */
bool device_times_are_due(const struct device_times *times, const struct process *process,
			  const struct step_span *step);
/* Sets the step's device fields, if they are known. */
void device_times_fill(const struct device_times *times, const struct process *process,
		       const struct step_span *step, struct row *row);
