/* A thread that names new sites, since reading a large module's debug information takes seconds. */
#pragma once

#include "stack/weave.h"

struct naming;

/* A site whose row can be written; or with `warning`, a note. */
struct named_site {
	uint32_t number;
	struct frames frames;
	bool truncated;
	char *warning;
	size_t bytes;
	struct named_site *prev, *next;
};

struct naming_limits {
	size_t waiting;	    /* sites; further ones get only modules and offsets */
	size_t named_bytes; /* that have not been handed over; the thread then pauses */
};

/* Returns NULL with errno set on failure. */
struct naming *naming_new(struct naming_limits limits);
void naming_free(struct naming *naming);

/*
 * Any thread may call these. Each takes over its last argument. At both limits naming_add() waits,
 * until sites are handed over or the end is expected.
 */
void naming_add(struct naming *naming, uint32_t number, struct woven_stack *woven);
void naming_warn(struct naming *naming, char *text);

void naming_expect_end(struct naming *naming);
/* Returns whether all that was added has been named by the deadline. */
bool naming_wait(struct naming *naming, int64_t deadline_ns);
/* What is waiting, and all that follows, gets only modules and offsets. */
void naming_give_up(struct naming *naming);
/* Sites that got no names, for that reason or because too many were waiting. */
uint64_t naming_skipped(const struct naming *naming);

bool naming_is_half_full(struct naming *naming);
/*
 * Passes on what has been named so far, the oldest first, until `put` returns false. Deep stacks
 * can be named as fast as they are written, so those that come meanwhile wait for the next call.
 */
void naming_hand_over(struct naming *naming, bool (*put)(void *context, const struct named_site *),
		      void *context);
void named_site_free(struct named_site *site);
