/*
 * The insides of the merged model, for the files that build it. Stored times count from their
 * recording's origin, and all stored numbers are small enough to be added without overflow.
 */
#pragma once

#include "analysis/cluster/cluster.h"
#include "analysis/cluster/series.h"
#include "analysis/interner.h"

#define UNKNOWN CLUSTER_UNKNOWN
#define MOST_PENDING 8

/* In the series of a rank's steps. The counters follow. */
enum step_value {
	STEP_AT_NUMBER,
	STEP_AT_START,
	STEP_AT_DURATION,
	STEP_AT_STEPS,
	STEP_AT_FLAGS,
	STEP_AT_COUNTERS
};

#define STEP_IS_PARTIAL 1
#define STEP_IS_ESTIMATED 2

/*
 * A collective or event row. A member's series have only the values up to BATCH_WIDTH, and rows
 * that an interval's end had cut apart are joined there.
 */
enum batch_value {
	BATCH_SEQUENCE, /* of the first call */
	BATCH_START,
	BATCH_SHAPE,
	BATCH_STEP,
	BATCH_BYTES,
	BATCH_LONGEST,
	BATCH_REST, /* the host time beside the longest call's */
	BATCH_CALLS,
	BATCH_RETURNS,
	BATCH_FLAGS,
	BATCH_WIDTH,
	BATCH_GROUP = BATCH_WIDTH,
	BATCH_SEEN,
	BATCH_IS_ON_DEVICE, /* its times are then the device's */
	BATCH_ROW_WIDTH
};

#define BATCH_IS_EVENT 1
#define BATCH_HAS_RUNTIME_SEQUENCE 2
#define BATCH_IS_TIMED 4

struct shape {
	const char *op, *datatype;
	int64_t size_class;
};

struct recording {
	const char *name, *host, *end_reason;
	int64_t origin_ns, end_ns;
	bool has_losses, is_thinned;
	const struct cluster_clock *clock; /* in its largest job */
};

/* Own sequence numbers from `from` to `to` have this shift. Between segments it is unknown. */
struct segment {
	int64_t from, to, shift;
};

struct member {
	struct cluster_member is;
	struct rank *rank;
	const char *runtime, *identity, *name;
	int64_t size;
	int64_t first_ns;
	struct series batches, events;
	struct series device_batches, device_events;
	int64_t next_sequence[2][2]; /* while they are settled: for each of the four */
	struct segment *segments;
	size_t segment_count, segment_capacity;
};

struct rank {
	struct cluster_rank is;
	struct recording *recording;
	const char *job_name;
	const char *signature; /* the identity of its largest group, or NULL */
	int64_t place;	       /* its global rank, or else its rank in that group */
	int64_t parent_key;
	int64_t joined_ns, blind_until_ns;
	int64_t first_ns, last_ns;
	bool is_new;		   /* it began during the trace */
	struct series steps, rows; /* until they are settled, in the order of arrival */
	size_t member_capacity;
	struct cluster_call *pending;
	size_t pending_count;
	const struct cluster *cluster;
};

struct group {
	struct cluster_group is;
	bool uses_events;
};

struct cluster {
	size_t limit, series_bytes;
	size_t quota; /* records that a rank may keep */
	uint64_t trimmed_rows, refused_rows;
	bool is_rereading, is_finished;
	struct interner texts, recordings, processes, members, shape_numbers;
	struct recording *current;
	struct shape *shapes;
	size_t shape_count, shape_capacity;
	struct rank **ranks;
	size_t rank_count, rank_capacity;
	struct cluster_job **jobs;
	size_t job_count, job_capacity;
};

/* The keys of `processes` and `members`. */
struct process_key {
	const struct recording *recording;
	int64_t key;
};

struct member_key {
	const struct rank *rank;
	int64_t number;
};

/* ARRAY_PUSH for an array of pointers. */
#define POINTER_PUSH(array, count, capacity) \
	((array) = alloc_grow(array, count, &(capacity), sizeof(void *)), &(array)[(count)++])

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static inline struct rank *job_rank(const struct cluster_job *job, size_t index)
{
	return (struct rank *)job->ranks[index];
}

static inline struct member *member_in(const struct cluster_group *group, size_t index)
{
	return (struct member *)group->members[index];
}

static inline struct member *rank_member(const struct rank *rank, size_t index)
{
	return (struct member *)rank->is.members[index];
}

static inline int64_t shifted(int64_t number, int64_t shift)
{
	return number == UNKNOWN || shift == UNKNOWN ? UNKNOWN : number + shift;
}

/* A stored time, since the epoch by its own host's clock. */
static inline int64_t own_time(const struct rank *rank, int64_t stored_ns)
{
	return shifted(stored_ns, rank->recording->origin_ns);
}

/* intake.c: the step row's counters, in the order in which they are stored. */
size_t step_counter_columns(const enum column_id **ids);
int step_counter_slot(enum column_id column); /* or -1 */

/* limit.c: after `rank` has gained a record. */
void limit_keep(struct cluster *cluster, struct rank *rank);

/* The stages of cluster_finish(), in order. */
void rank_settle(struct rank *rank);
void jobs_form(struct cluster *cluster);
void groups_form(struct cluster_job *job);
void steps_align(struct cluster_job *job);
void sequences_align(struct cluster_group *group);
void clocks_estimate(struct cluster_job *job);

/* align_sequences.c */
int64_t member_aligned_sequence(const struct member *member, int64_t own_sequence);
const struct series *member_calls(const struct member *member); /* its events, or batches */
