/* The HTML report: one file that needs no other. */
#pragma once

#include "analysis/findings.h"
#include "output/html/page.h"

/* False where memory ran out. */
bool html_report(FILE *out, const struct totals *totals, const struct findings *findings,
		 const struct hot_files *sources);
