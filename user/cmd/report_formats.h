/* The formats of report that have files of their own. Each returns the exit status. */
#pragma once

#include "analysis/totals.h"

struct report_request {
	const char *output;
	const struct totals *totals; /* of the rows, finished */
	struct row_source rows;	     /* those that passed the filters, as they were recorded */
	bool embeds_source;
	const char *source_root; /* or NULL */
};

int report_html(const struct report_request *request);
int report_perfetto(const struct report_request *request);
int report_csv(const struct report_request *request);
