/* What can be counted per call stack, and the rows that each count comes from. */
#pragma once

#include "model/row.h"

enum measure_id {
	MEASURE_FIRST_TOUCH,
	MEASURE_REMOTE,
	MEASURE_MAPPED,
	MEASURE_ACCESSES,
	MEASURE_REMOTE_ACCESSES,
	MEASURE_ALLOCATIONS,
	MEASURE_HEAP_BYTES,
	MEASURE_TEMPORARIES,
	MEASURE_PEAK,
	MEASURE_LIVE,
	MEASURE_CPU,
	MEASURE_BLOCKED,
	MEASURE_COUNT,

	/* These describe a site, but nothing is ranked or exported by them. */
	DETAIL_MIN_BYTES = MEASURE_COUNT,
	DETAIL_MAX_BYTES,
	DETAIL_FREES,
	DETAIL_LIFETIME,
	DETAIL_LONGEST_LIFETIME,
	DETAIL_REALLOCS,
	DETAIL_REALLOC_CHAINS,
	DETAIL_LONGEST_CHAIN,
	DETAIL_PEAK_BLOCKS,
	DETAIL_LIVE_BLOCKS,
	DETAIL_CPU_SAMPLES,
	DETAIL_WAITS,
	FIGURE_COUNT
};

enum measure_fold {
	FOLD_SUM,
	FOLD_LEAST,
	FOLD_MOST,
};

struct measure {
	const char *name;
	const char *help;
	enum kind_id kind;
	enum column_id column;
	bool (*applies)(const struct row *row); /* NULL for every row of the kind */
	enum measure_fold fold;
	bool sampled; /* the amount itself is an estimate, not only its stack */
	bool by_step; /* its rows name their step */
};

extern const struct measure measures[FIGURE_COUNT];

/* Start from zeroes. Sums stop at INT64_MAX. */
struct figures {
	uint64_t values[FIGURE_COUNT];
	uint32_t present; /* a bit for each that some row had */
	uint32_t inexact; /* and for each that is sampled, or that a row called estimated */
};

/* MEASURE_COUNT for a name that is none. */
enum measure_id measure_named(const char *name);

/* The most telling of those that are not 0, or MEASURE_COUNT. */
enum measure_id measure_default(const struct figures *total);

/* Returns false where the row has no figure. A region row's `bytes` is what it has grown by. */
bool figures_of_row(struct figures *figures, const struct row *row);
void figures_merge(struct figures *into, const struct figures *from);
bool figures_have(const struct figures *figures, enum measure_id id);
bool figures_estimate(const struct figures *figures, enum measure_id id);

static inline uint64_t amount_sum(uint64_t a, uint64_t b)
{
	return a + b > INT64_MAX ? INT64_MAX : a + b;
}

/* For qsort(): the larger first. */
static inline int amount_order(uint64_t a, uint64_t b)
{
	return (a < b) - (a > b);
}
