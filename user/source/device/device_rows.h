/* Sums what devices did into rows, and writes events. */
#pragma once

#include "source/device/host_span.h"
#include "source/sums.h"

struct device_rows {
	struct trace *trace;
	struct sums *works, *ranges, *collectives;
};

void device_rows_init(struct device_rows *rows, struct trace *trace);
void device_rows_clear(struct device_rows *rows);

/* `step` is negative where there is none, and `call` may be NULL. */
void device_rows_add_work(struct device_rows *rows, struct process_label process,
			  const struct work *work, int64_t step, const struct host_span *call);
void device_rows_add_range(struct device_rows *rows, struct process_label process,
			   const struct host_span *range, const struct device_figures *figures);
/* The duration is negative for a call that shared its kernel. */
void device_rows_add_collective(struct device_rows *rows, struct process_label process,
				const struct host_span *call, int64_t duration_ns);

void device_rows_collect(struct device_rows *rows);
