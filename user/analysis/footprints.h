/* Each process's requested, virtual and resident memory over time, in a fixed number of spans. */
#pragma once

#include "analysis/tally.h"

#define FOOTPRINT_SPANS 32

enum footprint_gauge {
	FOOTPRINT_REQUESTED,
	FOOTPRINT_RESIDENT,
	FOOTPRINT_VIRTUAL,
	FOOTPRINT_GAUGES
};

extern const enum column_id footprint_columns[FOOTPRINT_GAUGES];

/* The most that each gauge reached. */
struct footprint_span {
	uint64_t bytes[FOOTPRINT_GAUGES];
	bool known[FOOTPRINT_GAUGES];
	bool estimated;			/* the requested bytes */
	int64_t last[FOOTPRINT_GAUGES]; /* as it ended, or -1: it stays so while there are no rows
					 */
	int64_t start_ns;		/* of its first row's interval */
	int64_t end_ns;			/* of its last row, from the header; 0 where it has none */
};

struct footprint_total {
	struct entry entry; /* recording, key, pid; weighed by the most that it requested */
	struct footprint_span whole, spans[FOOTPRINT_SPANS];
	unsigned int shift; /* a span is 2 to this power ns long */
};

void footprints_init(struct tally *footprints);
void footprints_add(struct tally *footprints, const struct row *row, int64_t origin_ns);

/* Fills `spans` with those that have rows, merged to at most `limit`, and returns how many. */
size_t footprint_series(const struct footprint_total *total, struct footprint_span *spans,
			size_t limit);
