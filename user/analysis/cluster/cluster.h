/*
 * The merged model of jobs across recordings: ranks, groups, aligned steps, matched collectives and
 * host clocks. All of it is read after cluster_finish(), and lasts until cluster_free().
 *
 * A time "on the common clock" is in ns since the Unix epoch, as the job's reference host tells it.
 * Aligned step and sequence numbers mean something only within one job or group.
 */
#pragma once

#include "analysis/parts.h"
#include "model/row.h"

/* Any int64_t below may be this, unless its comment says "always". */
#define CLUSTER_UNKNOWN INT64_MIN

/* Bytes for steps and calls. Beyond them, each rank keeps only its latest. */
#define CLUSTER_REPORT_LIMIT ((size_t)256 << 20)
#define CLUSTER_RECORD_LIMIT ((size_t)16 << 20)

/* How one rank's numbers were tied to the others', from the surest to the least sure. */
enum alignment {
	ALIGN_ALONE,	   /* there is no other to align with */
	ALIGN_SEQUENCE,	   /* by the runtime's own sequence numbers */
	ALIGN_COLLECTIVES, /* by the times at which blocking collectives ended */
	ALIGN_START,	   /* all were traced from their start */
	ALIGN_STEP_TIMES,  /* by the pattern of step times */
	ALIGN_WALL_CLOCK,  /* nearest in time: wrong where clocks differ by half a step */
	ALIGN_ESTIMATE,	   /* between sparse rows, by the wall clock: may be off by several */
	ALIGN_NONE,
};

enum clock_method {
	CLOCK_REFERENCE,
	CLOCK_COLLECTIVES,
	CLOCK_STEP_TIMES, /* an estimate that takes steps to be simultaneous; it has no bound */
	CLOCK_WALL,	  /* not measured, and taken as it is */
};

struct cluster_clock {
	const char *host;
	enum clock_method method;
	int64_t offset_ns; /* how far it is ahead of the reference at `at_ns`; always */
	int64_t at_ns;	   /* by the host's own clock; always */
	double drift;	   /* what the offset gains in a ns; 0 where none was seen */
	/* A hard bound. Where one rank is always late, it is about as large as that delay. */
	int64_t error_ns;
	int64_t spread_ns; /* the median distance of one match from the estimate */
	size_t matches;
	bool is_unsteady; /* no one offset and drift fits all matches, and the error is by how much
			   */
};

struct cluster_rank {
	size_t index; /* for cluster_rank() */
	const struct cluster_job *job;
	const struct cluster_clock *clock;
	const char *host, *recording, *comm; /* never NULL */
	const char *boundary;		     /* of its steps, or NULL */
	int64_t key, pid, rank, world_size;

	enum alignment alignment; /* of its steps */
	int64_t step_shift;	  /* aligned number = own number + this */
	size_t step_count;	  /* step rows that are kept */
	const struct cluster_member **members;
	size_t member_count;

	int64_t first_ns, last_ns;		      /* its steps and calls span this; always */
	int64_t recording_start_ns, recording_end_ns; /* always; all four on the common clock */
	int64_t other_wait_ns; /* always: its time in sync calls, sends and receives */
	/* The latest site row that has its key and a `state`, or NULL and unknown. */
	const char *state;
	int64_t state_site, state_ns;
	const char *end_reason; /* of the recording; NULL without an end row */
	bool has_exited;	/* known to have ended by `last_ns` or the recording's end */
	bool is_silent;		/* it has a global rank, but no step, collective or pending row */
	bool is_thinned;	/* --max-overhead had some of its call probes off */
	bool has_losses;	/* its recording lost calls or rows, or folded its collectives */
	bool is_trimmed;	/* its earlier steps and calls were dropped for the memory limit */
};

/* One run of one job. A process that has no peer is a job of its own. */
struct cluster_job {
	size_t index;
	const char *name; /* the Slurm job ID, or NULL */
	int64_t world_size;
	const struct cluster_rank **ranks; /* by global rank */
	size_t rank_count;
	const struct cluster_group **groups; /* largest first */
	size_t group_count;
	struct cluster_clock *clocks; /* one a host, the reference first */
	size_t clock_count;
	int64_t first_step, last_step;	   /* aligned, that any aligned rank has */
	int64_t first_shared, last_shared; /* that every aligned rank has */
	enum alignment alignment;	   /* of its least sure rank that has steps */
	bool is_ambiguous; /* a job like it ran at the same time, and ranks may be the other's */
};

struct cluster_step {
	int64_t number, aligned;       /* of the row's first step; `number` always */
	int64_t start_ns, duration_ns; /* always; on the common clock */
	int64_t steps;		       /* always; above 1 where summarised */
	bool is_partial, is_estimated;
	int64_t counters[56]; /* private: see cluster_step_counter() */
};

/* A collective that a rank issued, or any call that it was last seen to wait in. */
struct cluster_call {
	const char *op, *datatype;	     /* or NULL */
	const char *category, *api;	     /* pending calls only; `api` may be NULL */
	const struct cluster_member *member; /* NULL where it has no group */
	int64_t sequence, aligned_sequence;
	int64_t step, aligned_step;
	int64_t tid, peer, bytes; /* pending calls only */
	/* On the common clock. For a last call, `start_ns` is known only if it began its row. */
	int64_t start_ns;
	int64_t seen_ns;     /* always: the end of the interval whose row told of it */
	int64_t duration_ns; /* pending calls only: until `seen_ns` */
	bool is_before_attach;
};

struct cluster_member {
	size_t index; /* in its group's members */
	const struct cluster_group *group;
	const struct cluster_rank *rank;
	int64_t number;		  /* `group` in its recording's rows */
	int64_t own_rank;	  /* in the group */
	enum alignment alignment; /* of its sequence numbers */
	int64_t sequence_shift;	  /* aligned = own + this, at its last call */
	bool has_runtime_sequence;
	bool has_device_times;	  /* of some of its calls */
	bool has_slipped;	  /* lost calls made the shift change on the way */
	struct cluster_call last; /* its highest sequence number; `op` is NULL if it has none */
};

enum group_basis {
	GROUP_BY_IDENTITY,
	GROUP_BY_SIZE,	/* no identity, but each rank has one such group of the job's size */
	GROUP_UNMERGED, /* its other members cannot be told; they may well be recorded */
};

struct cluster_group {
	size_t index; /* in its job's groups */
	const struct cluster_job *job;
	const char *runtime;	     /* never NULL */
	const char *identity, *name; /* or NULL */
	int64_t size;		     /* at most CLUSTER_MOST_RANKS */
	enum group_basis basis;
	const struct cluster_member **members; /* the recorded ones, by own rank */
	size_t member_count;
	enum alignment alignment; /* of its least sure member that has calls */
	bool is_world;		  /* own ranks are global ranks */
};

#define CLUSTER_MOST_RANKS (1 << 20)

/* One member's part in a match. */
struct cluster_arrival {
	const struct cluster_member *member;
	/* Always: of the first call, on the common clock. For device times, only about then. */
	int64_t entry_ns;
	int64_t step;		/* own number */
	int64_t calls, returns; /* always */
	int64_t bytes, host_total_ns, host_max_ns;
	int64_t device_total_ns; /* a match has either this or the host times */
	bool is_timed;		 /* the host times are those of exactly these calls */
};

/*
 * The calls of one operation, type and size class that begin with the same call in each member:
 * those of a step, or of an interval where there are no steps, or one call with --events.
 */
struct cluster_match {
	const char *op, *datatype; /* `datatype` may be NULL */
	int64_t sequence;	   /* aligned, of the first call */
	int64_t step;		   /* aligned */
	int64_t calls, bytes;	   /* of the first arrival; bytes are summed over the calls */
	bool is_blocking;	   /* else the host times are those of enqueueing */
	bool is_uniform;	   /* every arrival has the same calls */
	enum alignment alignment;  /* the least sure among the arrivals */
	/* By own rank. Members that were not traced then are missing: there may be only one. */
	const struct cluster_arrival *arrivals;
	size_t arrival_count;
};

struct cluster *cluster_new(void);
void cluster_free(struct cluster *cluster);
void cluster_set_limit(struct cluster *cluster, size_t bytes); /* before the first row */

/* The row has its `recording`, and `start_ns` counts from the origin of `parts`. */
void cluster_add(struct cluster *cluster, const struct parts *parts, const struct row *row);

/* After the last row: a process row once more, since only those with a rank were kept. */
void cluster_describe(struct cluster *cluster, const struct row *process);
void cluster_finish(struct cluster *cluster);

/* After that, for a cluster of some of the rows of `whole`: its steps take their numbers there. */
void cluster_number_as(struct cluster *cluster, const struct cluster *whole);

/* Jobs with the most ranks come first, and ranks go by job and global rank. */
size_t cluster_job_count(const struct cluster *cluster);
const struct cluster_job *cluster_job(const struct cluster *cluster, size_t index);
size_t cluster_rank_count(const struct cluster *cluster);
const struct cluster_rank *cluster_rank(const struct cluster *cluster, size_t index);

/* NULL where that process is no rank, or that group is unknown. */
const struct cluster_rank *cluster_find_rank(const struct cluster *cluster, const char *recording,
					     int64_t key);
const struct cluster_member *cluster_find_member(const struct cluster_rank *rank, int64_t number);

/* Rows dropped for the memory limit, and rows of processes or groups that found no room. */
uint64_t cluster_trimmed_rows(const struct cluster *cluster);
uint64_t cluster_refused_rows(const struct cluster *cluster);

/* A time since the epoch by a recording's or a host's own clock, on the common clock. */
int64_t cluster_time(const struct cluster *cluster, const char *recording, int64_t own_ns);
int64_t cluster_clock_time(const struct cluster_clock *clock, int64_t own_ns);

/* False where there is none. Ascending order is the fastest. A summarised row has many numbers. */
bool cluster_step_at(const struct cluster_rank *rank, size_t index, struct cluster_step *step);
bool cluster_step_find(const struct cluster_rank *rank, int64_t aligned, struct cluster_step *step);
int64_t cluster_aligned_step(const struct cluster_rank *rank, int64_t own_step);

/* Any integer counter of the step row, or CLUSTER_UNKNOWN. */
int64_t cluster_step_counter(const struct cluster_step *step, enum column_id column);

/* The last pending row of each of its threads, latest first. The call may have returned since. */
size_t cluster_pending(const struct cluster_rank *rank, const struct cluster_call **calls);

/* NULL where that member is not recorded; and its global rank, where that can be told even so. */
const struct cluster_member *cluster_group_member(const struct cluster_group *group,
						  int64_t own_rank);
int64_t cluster_group_global_rank(const struct cluster_group *group, int64_t own_rank);

/* By sequence. A match lasts until the next. Sends and receives have no sequence, so no match. */
struct cluster_matches *cluster_matches_open(const struct cluster_group *group);
/* The same for the calls that were timed on a device, which are batched in their own way. */
struct cluster_matches *cluster_matches_open_on_device(const struct cluster_group *group);
const struct cluster_match *cluster_matches_next(struct cluster_matches *matches);
void cluster_matches_close(struct cluster_matches *matches);

/* Whether the call returns when it is done, and not once it is enqueued. */
bool cluster_is_blocking(const char *runtime, const char *op);

/* Whether no rank can complete it before the last has begun it, given that it moves data. */
bool cluster_is_all_to_all(const char *op);

const char *cluster_alignment_name(enum alignment alignment); /* wall_clock */
const char *cluster_clock_method_name(enum clock_method method);
