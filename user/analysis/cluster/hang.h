/* Which calls of a job never returned, who had issued them, and whom they wait for in the end. */
#pragma once

#include "analysis/cluster/hang_set.h"
#include "analysis/totals.h"

#define HANG_MOST_CALLS 64

/* A rank as its recording left it. Times are on the common clock. */
struct hang_rank {
	const struct cluster_rank *rank;
	const struct cluster_call *open; /* its oldest call that did not return, however short */
	const struct cluster_call *wait; /* the same, if it lasted for the threshold */
	int64_t active_ns;		 /* CLUSTER_UNKNOWN where it made no call */
	const struct site *place;	 /* where it was found after its last call, or NULL */
	bool stopped;

	bool is_held;	 /* by one of the stuck calls */
	bool is_awaited; /* it has not issued one of them */
	bool has_issued; /* one of them */
};

enum hang_shape {
	HANG_BLOCKING,	/* ranks are within the call */
	HANG_ENQUEUED,	/* ranks have enqueued it */
	HANG_MESSAGE,	/* a send or a receive */
	HANG_UNMATCHED, /* waits that no sequence number ties together */
};

/* One side of a mismatch. */
struct hang_variant {
	const char *op;
	int64_t bytes;
	struct hang_set ranks;
};

/* Any number may be CLUSTER_UNKNOWN, and any text NULL. */
struct hang_call {
	enum hang_shape shape;
	const struct cluster_group *group; /* or NULL */
	const char *op, *api;		   /* `api` is what the ranks wait in */
	int64_t sequence;		   /* as `witness` numbers it */
	int64_t step, bytes;
	const struct cluster_rank *witness;
	int64_t waited_ns; /* the longest; always */
	int64_t seen_ns;   /* when it was last known to be stuck; always */
	int64_t issued_ns; /* of an enqueued call that all have issued; else 0 */
	bool before_attach;
	bool is_open_ended; /* it is not known how many ranks take part */

	struct hang_set waiting;	 /* have issued it, and wait */
	struct hang_set passed;		 /* have issued it, and do not wait for it */
	struct hang_set absent;		 /* were recorded, and did not issue it */
	struct hang_set unknown;	 /* were not recorded then */
	struct hang_variant variants[2]; /* the second has ranks only in a mismatch */
};

enum hang_cause {
	HANG_MISMATCH,
	HANG_ABSENT,	 /* the culprits never arrived, and wait in no stuck call */
	HANG_HALTED,	 /* they arrived, and were stopped or ended */
	HANG_UNRECORDED, /* all that were recorded have arrived */
	HANG_ALL_ARRIVED,
	HANG_CYCLE, /* each missing rank waits in another stuck call */
};

struct hang {
	const struct totals *totals;
	const struct cluster_job *job;
	int64_t threshold_ns;
	struct hang_rank *ranks; /* as in the job */

	struct hang_call calls[HANG_MOST_CALLS]; /* the widest of them, widest first */
	size_t call_count, all_calls;
	enum hang_cause cause;
	bool has_arrived_call; /* among all calls, one that lacks nobody */
	struct hang_set culprits, held;
};

/* NULL where nothing is stuck. */
struct hang *hang_of(const struct totals *totals, const struct cluster_job *job);
void hang_free(struct hang *hang);

/* Whether it is among `culprits`. */
bool hang_blames(const struct hang *hang, const struct hang_rank *rank);

static inline bool hang_call_mismatches(const struct hang_call *call)
{
	return call->variants[1].ranks.count;
}

static inline bool hang_call_lacks_recordings(const struct hang_call *call)
{
	return call->unknown.count || call->is_open_ended;
}

/* As the whole job numbers its steps, where they could be aligned. */
static inline int64_t hang_step_of(const struct cluster_call *call)
{
	return call->aligned_step != CLUSTER_UNKNOWN ? call->aligned_step : call->step;
}

/* For hang_ranks.c, hang_groups.c and hang.c, which work it out in that order. */

void hang_read_ranks(struct hang *hang);
struct hang_rank *hang_rank_of(const struct hang *hang, const struct cluster_rank *rank);
struct hang_rank *hang_rank_numbered(const struct hang *hang, int64_t global_rank); /* or NULL */
bool hang_is_open(const struct hang *hang, const struct cluster_rank *rank,
		  const struct cluster_call *call);
/* Whether the rank's silence can be vouched for, well into a wait that began then. */
bool hang_covers(const struct hang *hang, const struct hang_rank *rank, int64_t since_ns);

/* With `only_level`, only for an enqueued call that every member has issued; else for any other. */
void hang_examine_group(struct hang *hang, const struct cluster_group *group, bool only_level);

void hang_add_waiter(struct hang_call *call, struct hang_rank *rank,
		     const struct cluster_call *wait);
void hang_add_absent(struct hang_call *call, struct hang_rank *rank);
/* Takes over its sets. */
void hang_keep(struct hang *hang, struct hang_call *call);

/* a - b, for times that a recording may have made up. */
static inline int64_t hang_gap(int64_t a, int64_t b)
{
	int64_t gap;

	return __builtin_sub_overflow(a, b, &gap) ? (a > b ? INT64_MAX : INT64_MIN) : gap;
}
