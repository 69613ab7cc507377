/* The conditions on which a comparison fails a script. */
#pragma once

#include "analysis/diff/comparison.h"

enum gate_test {
	GATE_WORSE, /* by more than `limit` and beyond noise: of before, or for a share in points */
	GATE_ABOVE, /* the value after, whatever its noise */
	GATE_BELOW,
	GATE_FINDINGS, /* one appeared */
};

/* The gravest last. */
enum gate_outcome {
	GATE_PASSED,
	GATE_UNDECIDED,
	GATE_FAILED,
};

struct gate {
	char *text; /* as it was asked for */
	enum gate_test test;
	enum quantity_id id;
	double limit;

	enum gate_outcome outcome;
	char *reason; /* not yet safe for a terminal */
};

/* All zeros is empty. */
struct gates {
	struct gate *items;
	size_t count, capacity;
};

extern const char *const gate_outcome_names[];

void gates_clear(struct gates *gates);

/* Gives each its outcome and reason, and returns the gravest. */
enum gate_outcome gates_judge(struct gates *gates, const struct comparison *comparison);
