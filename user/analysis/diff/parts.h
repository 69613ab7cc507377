/* The parts of comparison_new(). */
#pragma once

#include "analysis/diff/comparison.h"

/*
 * `tests` is the number of like comparisons that share the rate of false alarms. Returns NULL
 * where neither run has it; else the new item, valid until the next call.
 */
struct compared *compared_add(struct compared_list *list, enum quantity_id id,
			      const struct estimate sides[SIDES], size_t tests);

/* NULL where that source did not run. */
const struct entry *method_of(const struct totals *totals, const char *source);

void compare_ports(struct comparison *comparison);
void compare_bandwidths(struct comparison *comparison);
void compare_lines(struct comparison *comparison, size_t top);
void compare_findings(struct comparison *comparison);
void compare_conditions(struct comparison *comparison);
