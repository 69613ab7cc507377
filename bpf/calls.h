/* The calls source's recipes and records. */
#pragma once

#include "bpf/tracker.h"
#include "model/bucket.h"

/* What a hit on a probed instruction means. Several may share one, and run in this order. */
enum action {
	ACTION_STEP,
	ACTION_TIMED_STEP,
	ACTION_LAUNCH,
	ACTION_ENTER,
	ACTION_REENTER, /* the exits of probe/sites.h */
	ACTION_LEAVE,
	ACTION_RETURN,
	ACTION_RETURN_SITE,
};

/* The attach cookie. Key 0 stands for any process. */
union cookie {
	__u64 word;
	struct {
		__u16 probe;
		__u16 action : 4;
		__u16 stack_words : 12; /* pushed since the function's entry */
		__u32 key;
	};
};

/*
 * An entry of UNIT_RANGE_CALLS or UNIT_TIMINGS is one hit: `first` is the stack pointer as of the
 * function's entry and `second` the time. User space pairs entries with exits.
 */
#define HIT_SMALL(probe, return_address) \
	((probe) | ((return_address) ^ (return_address) >> 16) << 16)
#define HIT_PROBE(small) ((small)&0xffff)
#define HIT_CALLER(small) ((small) >> 16)
#define HIT_FLAGS(action, gaps) ((action) | (gaps) << 4)
#define HIT_ACTION(flags) ((flags)&0xf)
#define HIT_GAPS(flags) ((flags) >> 4)

/* An entry of UNIT_LAUNCHES is `count` calls of the probe whose number is in `small`. */

/* The steps of one row: one, or several where they came too fast. */
struct step_group {
	__u32 epoch, probe;
	__u64 first_step, steps;
	__u64 start_ns, end_ns;
	__u64 start_faults, end_faults;
	__u64 min_ns, max_ns;
};

/* The histogram is sent only with a group of several steps. */
struct step_record {
	struct record record;
	struct step_group group;
	__u32 histogram[BUCKET_COUNT];
};

/* A process's open group of steps, which user space reads when the process or the trace ends. */
struct step_state {
	struct step_record open;
	__u64 entries;	    /* boundaries so far */
	__u64 last_ns;	    /* the latest of them */
	__u64 allowance_ns; /* each row moves this on; far ahead of now means too many rows */
	__u32 busy, summarising;
};

/* The process has mapped code. */
struct code_record {
	struct record record;
	__u64 time_ns;
};

/* A timed function has left by a tail call, and will come back at `address`. */
struct return_site_record {
	struct record record;
	__u64 address;
	__u32 probe, unused;
};
