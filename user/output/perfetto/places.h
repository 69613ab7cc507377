/* Where a row goes on the timeline: its process's or host's tracks, and its times. */
#pragma once

#include "output/perfetto/tracks.h"
#include "output/replay.h"

struct timeline {
	struct replay replay;
	struct tracks *tracks;
	int64_t first_ns; /* of the earliest header */
	uint64_t flows;
	bool has_events;
};

/* From the top, within a process or a host. Threads follow by their ID. */
enum track_order {
	ORDER_RECORDED = -9,
	ORDER_STEPS,
	ORDER_GAPS,
	ORDER_PENDING,
	ORDER_COLLECTIVES,
	ORDER_DEVICES = INT32_MAX - 1,
	ORDER_COUNTERS = INT32_MAX,
};

/* A number as an order that comes after the named ones above, but before the last two. */
int32_t place_order(int64_t number);

/* Rows are scoped. One that is about no one process has its host as its owner. */
struct track *place_host(struct timeline *timeline, const struct row *row);
struct track *place_owner(struct timeline *timeline, const struct row *row);

/* On the common clock; negative where the row's numbers give no time. */
int64_t place_start(const struct timeline *timeline, const struct row *row);
int64_t place_launch(const struct timeline *timeline, const struct row *row);
int64_t place_end(const struct timeline *timeline, const struct row *row, enum column_id length);
int64_t place_timestamp(const struct timeline *timeline, const struct row *row);
int64_t place_before(const struct timeline *timeline, const struct row *row, enum column_id length);
