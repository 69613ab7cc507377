/* What is worth acting on: the rules, and what they found. */
#pragma once

#include "analysis/totals.h"

/* The cost of a job that does not go on at all. It comes first, and is not shown as a number. */
#define COST_UNBOUNDED UINT64_MAX

/* Its text is not yet safe for a terminal. */
struct finding {
	const char *rule;
	char *summary, *evidence, *advice;
	json_t *details;  /* the figures behind the words, as an object */
	uint64_t cost_ns; /* how much longer it likely made the job take; 0 where unknown */
};

struct findings {
	struct finding *items;
	size_t count, capacity;
};

/* Runs every rule. The dearest finding comes first. */
struct findings findings_of(const struct totals *totals);
void findings_clear(struct findings *findings);

/* For a rule: a new finding to fill in, valid until the next call. */
struct finding *findings_add(struct findings *findings, const char *rule);

/* A rule reads the totals, and adds a finding for each case. Those of one cost keep this order. */
/* clang-format off */
#define RULES(X) \
	X(stuck_collective) \
	X(straggler) \
	X(fabric) \
	NUMA_RULES(X) \
	MEMORY_RULES(X) \
	TIME_RULES(X)
/* clang-format on */

#define RULE_DECLARATION(name) \
	void rule_##name(const struct totals *totals, struct findings *findings);
RULES(RULE_DECLARATION)
