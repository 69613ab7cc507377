/* Steps, as the programs that see a boundary share them with user space. */
#pragma once

#include "bpf/tracker.h"
#include "model/bucket.h"

/* Of the boundaries that a process passes, those of the highest rank make its steps. */
enum step_rank {
	RANK_NONE,
	RANK_FALLBACK, /* stands in while no better one is passed */
	RANK_TRAINING,
	RANK_SERVING,
	RANK_MARKED, /* by the program itself */
	RANK_USER,
	RANK_NEVER, /* for a prefix that makes an exception to a later one */
};

#define WINDOW_NEAR_STEPS 3
/* The end of a shorter row wakes nobody: the reader would come too late to measure it. */
#define SHORTEST_WAKING_NS 2000000

/* Where the stepping thread's time has gone so far. */
struct thread_times {
	__u64 on_cpu_ns, waiting_ns;
	__u32 tid; /* 0 where they are unknown */
	__u32 has_waiting;
};

/* The steps of one row: one, or several where they came too fast. */
struct step_group {
	__u32 epoch, probe;
	__u64 name; /* the hash of the range that is the boundary, or 0 */
	__u64 first_step, steps;
	__u64 start_ns, end_ns;
	__u64 start_faults, end_faults;
	__u64 min_ns, max_ns;
	struct thread_times start_times, end_times;
};

/* RECORD_STEP, when a group ends. The histogram is sent only with a group of several steps. */
struct step_record {
	struct record record;
	struct step_group group;
	__u32 histogram[BUCKET_COUNT];
};

/* RECORD_BOUNDARY, which wakes the reader: at the first step, as the window nears, opens and
 * closes, and on request. */
struct boundary_record {
	struct record record;
	__u64 time_ns;
	__u32 epoch;	 /* that begins now; 0 outside the window */
	__u32 tentative; /* the step may yet be dropped for one of a better boundary */
};

/* A process's open group of steps, which user space reads when the process or the trace ends. */
struct step_state {
	struct step_record open;
	__u64 entries;	    /* boundaries so far */
	__u64 last_ns;	    /* the latest of them */
	__u64 allowance_ns; /* each row moves this on; far ahead of now means too many rows */
	__u64 name;	    /* of the range that makes the steps; others of its rank do not */
	__u32 rank;
	__u32 usual_rivals; /* the most in any step so far, plus 1; 0 before the first has ended */
	/* Since the last boundary that counted. */
	__u32 rivals;	 /* others of the chosen rank */
	__u32 fallbacks; /* in a row, of this name: */
	__u64 fallback_name;
	__u32 busy, summarising;
	__u32 last_epoch, unused;
};
