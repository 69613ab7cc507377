/* The part of the verb report that chooses what an export holds, and says what qualifies it. */
#pragma once

#include "output/exports.h"

struct export_format {
	void (*print)(FILE *out, const struct export *export);
	enum profile_detail detail; /* the most that it can show */
	bool all_measures;
	bool binary;
};

/* Before the first row. */
void report_export_prepare(const struct export_format *format, struct totals *totals);

/* `measure` is the user's word, or NULL. Returns the exit status, having reported a failure. */
int report_export(FILE *out, const struct export_format *format, const struct totals *totals,
		  const char *measure);
