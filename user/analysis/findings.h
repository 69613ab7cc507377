/* What is worth acting on: the rules, and what they found. */
#pragma once

#include "analysis/totals.h"

/* Its text is not yet safe for a terminal. */
struct finding {
	const char *rule;
	char *summary, *evidence, *advice;
	json_t *details; /* the figures behind the words, as an object */
};

struct findings {
	struct finding *items;
	size_t count, capacity;
};

/* Runs every rule. */
struct findings findings_of(const struct totals *totals);
void findings_clear(struct findings *findings);

/* A rule reads the totals and either returns false, or fills in all but `rule`. */
bool rule_remote_memory(const struct totals *totals, struct finding *finding);
bool rule_remote_use(const struct totals *totals, struct finding *finding); /* a part of it */
