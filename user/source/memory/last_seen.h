/* Samples where large regions lie, for those that will be gone before the trace's end. */
#pragma once

#include "source/memory/spaces.h"

struct last_seen;

struct last_seen *last_seen_new(struct trace *trace, struct spaces *spaces);
void last_seen_free(struct last_seen *last_seen);

/* To be called at each sweep; samples at most once a second. */
void last_seen_sample(struct last_seen *last_seen);

/* At the trace's end: finds out which regions have gone since the latest sample. */
void last_seen_finish(struct last_seen *last_seen);

/* Writes `resident` rows of phase "last" for the regions that have gone. */
void last_seen_collect(struct last_seen *last_seen);
