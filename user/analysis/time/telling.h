/* What the rules about time share in wording a finding. */
#pragma once

#include "analysis/findings.h"
#include "analysis/sentences.h"
#include "analysis/time/step_context.h"
#include "analysis/words.h"

/* Of any one rule: a host full of unrelated processes must not bury the other findings. */
#define MOST_TIME_FINDINGS 5

uint64_t tell_whole(double value); /* within 0 and INT64_MAX */
struct words tell_time(double duration_ns);
struct words tell_share(double part, double whole);

/* Text to free(): python3 (pid 7 on n1, rank 3). */
char *tell_rank(const struct totals *totals, const struct cluster_rank *rank);

/* A new object with its host, pid and rank. */
json_t *tell_rank_details(const struct cluster_rank *rank);
void tell_detail(json_t *details, const char *name, double value); /* unless it is NAN */

/* Ends the evidence with `lead`, the line and its time; or with how to get one. */
void tell_line(struct finding *finding, const struct totals *totals,
	       const struct cluster_rank *rank, const char *lead, struct context_line line);

/*
 * Where its process is a straggler, and late in `phase` unless that is NULL, the two findings are
 * about the same time. This one then says so, and keeps only the cost beyond the straggler's.
 */
void tell_overlap(const struct findings *findings, struct finding *finding, const char *phase);

/* Keeps the dearest MOST_TIME_FINDINGS of those from index `first` on. */
void tell_only_dearest(struct findings *findings, size_t first);
