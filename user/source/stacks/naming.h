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
	struct named_site *prev, *next;
};

/* Returns NULL with errno set on failure. */
struct naming *naming_new(void);
void naming_free(struct naming *naming);

/* Any thread may call these. Each takes over its last argument. */
void naming_add(struct naming *naming, uint32_t number, struct woven_stack *woven);
void naming_warn(struct naming *naming, char *text);

/* Returns whether all that was added has been named by the deadline. */
bool naming_wait(struct naming *naming, int64_t deadline_ns);
/* What is waiting, and all that follows, gets only modules and offsets. */
void naming_give_up(struct naming *naming);
/* Sites that got no names, for that reason or because too many were waiting. */
uint64_t naming_skipped(const struct naming *naming);

/* The oldest, or NULL. */
struct named_site *naming_take(struct naming *naming);
void named_site_free(struct named_site *site);
