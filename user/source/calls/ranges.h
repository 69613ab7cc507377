/* Sums timed calls into `range` rows. */
#pragma once

#include "source/calls/frames.h"
#include "source/sums.h"
#include "source/trace.h"

struct sums *ranges_new(const struct trace *trace);

/* `name` outlives the interval. */
void ranges_begin(struct sums *ranges, struct process_label process, const char *name);
void ranges_end(struct sums *ranges, struct process_label process, const char *name,
		const struct ended_call *call);
