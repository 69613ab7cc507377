/* The calls source's recipes and records. */
#pragma once

#include "bpf/tracker.h"
#include "model/bucket.h"

/*
 * What a hit on a probed instruction means. Each field is the number of a probe, from 1, or 0.
 * The attach cookie is the process's key << 32 | the recipe's index; key 0 stands for any process.
 */
struct recipe {
	__u16 step;
	__u16 launch;
};

#define MAX_RECIPES 4096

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
