/* A thread that runs each process's search when it is due. */
#pragma once

#include "source/python/search.h"

struct finder;

enum finder_event {
	FINDER_BEGAN,
	FINDER_MAPPED,
	FINDER_FREED,
	FINDER_ENDED,
};

/* `common` is the thread's until finder_stop(). Returns NULL with errno set on failure. */
struct finder *finder_new(struct search_common *common);
/* Ends every search. News can still be taken. */
void finder_stop(struct finder *finder);
void finder_free(struct finder *finder);

void finder_post(struct finder *finder, enum finder_event event, const struct process *process);
/* Returns when each process has been looked at since all that was posted, with news of
 * the functions that are still missing. */
void finder_wait(struct finder *finder);

/* The oldest, whose text is to free(). */
bool finder_take_news(struct finder *finder, struct search_news *news);
