/* The parts of the Markdown report. Each has its own heading, or writes nothing at all. */
#pragma once

#include "analysis/totals.h"
#include "output/bundle.h"

void markdown_configuration(FILE *page, const struct totals *totals);
void markdown_method(FILE *page, const struct totals *totals);
void markdown_utilization(FILE *page, const struct totals *totals);
void markdown_hot_spots(FILE *page, struct bundle *bundle, const struct totals *totals);
void markdown_steps(FILE *page, struct bundle *bundle, const struct totals *totals);
void markdown_ranks(FILE *page, struct bundle *bundle, const struct totals *totals);
void markdown_bandwidth(FILE *page, struct bundle *bundle, const struct totals *totals);

/* A section of the text summary as it is, or NULL where it is empty. Text to free(). */
char *markdown_capture(void (*section)(FILE *out, const struct totals *totals),
		       const struct totals *totals);

/* Writes such a section under a heading. False where it is empty. */
bool markdown_section(FILE *page, const char *heading,
		      void (*section)(FILE *out, const struct totals *totals),
		      const struct totals *totals);
