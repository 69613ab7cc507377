/* The report as a Markdown page with its figures and data. docs/markdown.md describes it. */
#pragma once

#include "analysis/totals.h"
#include "output/bundle.h"

void markdown_report(struct bundle *bundle, const struct totals *totals);
