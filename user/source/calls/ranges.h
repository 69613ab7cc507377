/* Sums timed calls into `range` rows. */
#pragma once

#include "source/calls/frames.h"
#include "source/sums.h"
#include "source/trace.h"

struct sums *ranges_new(const struct trace *trace);

/* The texts outlive the interval, and either may be NULL. */
struct range_key {
	struct process_label process;
	const char *name, *domain;
	struct lane *lane; /* NULL for exact counts */
};

void ranges_begin(struct sums *ranges, const struct range_key *key);
void ranges_end(struct sums *ranges, const struct range_key *key, const struct ended_call *call);
