/*
 * One process's device work against its steps, ranges and collectives. Work arrives late and in any
 * order, so all waits until a horizon has passed it: the time before which both sides are complete.
 */
#pragma once

#include "source/device/joiner.h"
#include "source/device/step_shares.h"

#define MAX_GAPS 32

/* Start from zeroes but for the output. */
struct device_timeline {
	struct device_output output;
	int64_t horizon_ns;
	struct step_shares steps;
	struct joiner joiner;
	struct works waiting, gathered;
	struct host_span *ranges, *backwards, *calls; /* each in order of start */
	size_t span_count;
	struct device_gap {
		int64_t since_ns, until_ns;
		bool spoils_steps; /* else the work is known, but not who launched it */
	} gaps[MAX_GAPS];
	size_t gap_count;
	uint64_t late, unheld; /* pieces of work that were passed on without a place */
};

void device_timeline_clear(struct device_timeline *timeline);

void device_timeline_add(struct device_timeline *timeline, const struct work *work);
/* Work that was launched or ran between these times may be missing. */
void device_timeline_spoil(struct device_timeline *timeline, int64_t since_ns, int64_t until_ns);

void device_timeline_begin_step(struct device_timeline *timeline, uint32_t epoch, int64_t number,
				int64_t time_ns);
/* The span is the caller's to fill in, until it sets the end. NULL where too many are waiting. */
struct host_span *device_timeline_open(struct device_timeline *timeline, enum host_role role,
				       int tid, int64_t start_ns);

/* All that began before this time, on the host or on a device, has been passed in. */
void device_timeline_advance(struct device_timeline *timeline, int64_t horizon_ns);

/*
 * Passes on all, once the spans have ended. What ended after `settled_ns` gets no figures, except
 * the last step, which is marked as partial, if little of it is in doubt.
 */
void device_timeline_end(struct device_timeline *timeline, int64_t settled_ns, int64_t end_ns);
