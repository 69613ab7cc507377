/* Finds the host's call to which each collective on a device belongs. */
#pragma once

#include "source/device/output.h"
#include "source/device/works.h"

#define MAX_STREAMS 64

/* Start from zeroes. */
struct joiner {
	struct works works;
	struct host_span *noted; /* calls that launched nothing, so that a group's end may */
	size_t noted_count;
	/* What single calls have shown of the device's number for a stream of the host. */
	struct stream_pair {
		uint64_t host, stream;
		int64_t group;
		uint32_t device;
	} streams[MAX_STREAMS];
	size_t streams_learnt;
	struct works launched;
};

void joiner_clear(struct joiner *joiner);

/*
 * Takes over a call or a group's end that has ended, once all of its work is in `works`, sorted by
 * launch. A thread's calls come in order.
 */
void joiner_take(struct joiner *joiner, struct host_span *call, const struct device_output *output);

/* Passes on the work that was launched before that time and that no call in `open` may claim. */
void joiner_release(struct joiner *joiner, int64_t until_ns, const struct host_span *open,
		    const struct device_output *output);
