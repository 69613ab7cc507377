/* The instructions of one file that are to be probed, and what a hit on each means. */
#pragma once

#include "bpf/calls.h"
#include "probe/inspector.h"

#define MAX_STACK_BYTES (8 << 12) /* what a cookie can hold */

struct site {
	uint64_t offset;
	union cookie cookie;  /* without a key */
	bool per_process;     /* so hot that it is never probed for everyone */
	bool is_users_launch; /* of --launch */
	bool dear;	      /* only for the window of steps */
};

struct plan {
	struct site *sites;
	size_t count, capacity;
};

/* Whether the function can be timed. */
bool match_has_exits(const struct match *match);

/* Adds one site, unless it is there. */
void plan_add_site(struct plan *plan, const struct site *site);

/* Adds a function's entry, and its exits if `timed`; but nothing if it is there under another name.
 */
void plan_add(struct plan *plan, const struct match *match, struct site entry, bool timed);

/* Takes out the sites that --launch has put on a function. Returns that probe's number, or -1. */
int plan_take_launch(struct plan *plan, const struct match *match);

/* Puts the sites in the order in which they must be attached. */
void plan_finish(struct plan *plan);
