/* The interval's sums of the calls whose rows have counts, bytes and host times. */
#pragma once

#include "source/calls/span.h"
#include "source/sums.h"

struct call_key {
	struct process_label process;
	struct lane *lane; /* NULL for exact counts */
	const char *name, *api, *op, *domain, *datatype;
	uint64_t stream;
	int64_t group, step, size_class; /* negative where there is none */
	uint32_t grid[3], block[3];
	uint16_t kind, is_copy;
	bool graph, has_grid, has_block, has_stream;
};

struct call_sum {
	uint64_t calls, bytes, sized_calls;
	uint64_t returns, total_ns, max_ns;
	int64_t start_ns, first_sequence, last_sequence;
	uint32_t numbered_calls, own_sequence;
};

struct sums *call_sums_new(const struct trace *trace);

/* The labels that a row of `kind` has. */
struct call_key call_key_of(const struct span *span, enum kind_id kind);

/* Sets the labels. The row borrows the result, which the caller then releases. */
json_t *row_set_call(struct row *row, const struct call_key *key);
