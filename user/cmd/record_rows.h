/* The rows that open and close a recording. */
#pragma once

#include "cmd/record_options.h"
#include "source/sources.h"

struct ending {
	const char *reason;
	int64_t duration_ns;
	uint64_t lost;
	bool has_status;
	int status; /* the command's */
};

/* The header and the nodes. */
void record_put_opening(const struct source_set *set, const struct record_options *options);
void record_put_end(struct trace *trace, const struct ending *ending);
