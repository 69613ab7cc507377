/* Follows what each thread is doing, hit by hit: open calls and ranges, nesting, and phases. */
#pragma once

#include "source/calls/call_rows.h"
#include "source/calls/lookups.h"

struct activities;

struct activities *activities_new(struct trace *trace, struct lookups *lookups,
				  struct call_rows *rows);
void activities_free(struct activities *activities);

/* Hits must come in order of time. Returns whether this one begins a phase of a step. */
bool activities_take(struct activities *activities, const struct hit *hit);

/* Gives up what is open of a bundle whose probes have come off; in all processes for key 0. */
void activities_cut(struct activities *activities, uint32_t key, uint32_t bundle);

/* Ends what is open in the processes that ended before that time. */
void activities_end_processes(struct activities *activities, int64_t until_ns);

/* Writes a `pending` row for each call that hangs. */
void activities_put_pending(struct activities *activities);

#define RANGE_HINTS 3

/* The outermost ranges that were seen first, which may do as step boundaries. NULL where fewer. */
const char *const *activities_range_hints(const struct activities *activities);
