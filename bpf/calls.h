/* The calls source's recipes and records. */
#pragma once

#include "bpf/recipe.h"
#include "bpf/steps.h"

/* What a hit on a probed instruction means. Several may share one, and run in this order. */
enum action {
	ACTION_STEP,
	ACTION_TIMED_STEP,
	ACTION_LAUNCH,
	ACTION_ENTER,	/* a function of --range */
	ACTION_CALL,	/* a runtime's function, which has a recipe */
	ACTION_REENTER, /* the exits of probe/sites.h */
	ACTION_LEAVE,
	ACTION_RETURN,
	ACTION_RETURN_SITE,
	ACTION_SITE_LEARNT,  /* no probe: a return site is probed from now on */
	ACTION_SITE_REFUSED, /* no probe: a return site never will be */
	ACTION_BOUNDARY,     /* no probe: a row of steps begins, and `first` is the step's number */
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
 * An entry of UNIT_RANGE_CALLS, UNIT_RUNTIME_CALLS or UNIT_TIMINGS is one hit, which its values
 * follow: `first` is the stack pointer as of the function's entry and `second` the time. User space
 * pairs entries with exits.
 */
#define HIT_SMALL(probe, return_address) \
	((probe) | ((return_address) ^ (return_address) >> 16) << 16)
#define HIT_PROBE(small) ((small)&0xffff)
#define HIT_CALLER(small) ((small) >> 16)
#define HIT_FLAGS(action, gaps) ((action) | (gaps) << 5)
#define HIT_ACTION(flags) ((flags)&0xf)
#define HIT_BEGAN_STEP 0x10
#define HIT_GAPS(flags) ((flags) >> 5)

/* An entry of UNIT_LAUNCHES is `count` calls of the probe whose number is in `small`. */

/* A string, sent the first time that it is seen. */
struct text_record {
	struct record record;
	__u64 hash;
	char text[TEXT_BYTES + 8];
};

#define STEP_NAMES 8
#define PREFIX_WORDS 3

/* A range that is a step boundary: the one with this hash, or with none any with this prefix. */
struct step_name {
	__u64 hash;
	__u64 prefix[PREFIX_WORDS], mask[PREFIX_WORDS];
	__u64 rank;
};

/* The process has mapped code. */
struct code_record {
	struct record record;
	__u64 time_ns;
	__u64 address; /* of the mapping; 0 where a thread has exited */
};

/* A timed function has left by a tail call, and will come back at `address`. */
struct return_site_record {
	struct record record;
	__u64 address;
	__u32 probe, unused;
};
