/* Every measure by call stack, process, thread and step, in a table of bounded size. */
#pragma once

#include "analysis/interner.h"
#include "analysis/measures.h"
#include "analysis/sites.h"

#define PROFILE_ABSENT (-1)

/* What tells samples apart, besides their stack. A full table goes on to the next. */
enum profile_detail {
	PROFILE_BY_STEP,
	PROFILE_BY_THREAD,
	PROFILE_BY_PROCESS,
	PROFILE_BY_STACK,
};

struct step_window {
	bool chosen; /* else every row counts, with a step or without */
	int64_t first, last;
};

struct sample_key {
	const struct site_ref *ref;  /* see site_of() */
	const char *recording;	     /* one pointer per name; NULL without `key` */
	int64_t key, pid, tid, step; /* or PROFILE_ABSENT */
	uint64_t estimated;	     /* 1 where the stack was inferred */
};

/* Several may have the same site and labels. */
struct sample {
	struct sample_key key;
	const struct figures *figures;
};

struct profile {
	/* These may be changed before the first row. */
	enum profile_detail detail;
	size_t limit;
	struct step_window steps; /* for the measures that are by step */

	struct figures total;
	struct interner samples, recordings;
	uint64_t rows, next_rebuild;
	uint64_t refused; /* rows that lost their stack, since even one sample a stack was too many
			   */
};

/* The parts of a measure's total whose stack is inferred, and is unknown. */
struct coverage {
	uint64_t estimated, without_site;
};

struct stack_total {
	const struct site *site; /* NULL for all that has none */
	uint64_t amount, estimated;
};

void profile_init(struct profile *profile);
void profile_clear(struct profile *profile);

/* Takes the kinds that have a measure. Each row must carry its header's `recording`. */
void profile_add(struct profile *profile, struct site_table *sites, const struct row *row);

/* An array to free(), of profile->samples.count; those of a label and of a stack are adjacent. */
struct sample *profile_samples(const struct profile *profile);

/* Sums the samples in that array that have the stack of samples[*at], and moves `at` past them. */
struct stack_total profile_next_stack(const struct profile *profile, const struct sample *samples,
				      size_t *at, enum measure_id measure);

struct coverage profile_coverage(const struct profile *profile, enum measure_id measure);
