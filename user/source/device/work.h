/* A piece of a device's work, once it has been checked and put in the tracer's terms. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "inject/records.h"

/* The most by which a start may seem to precede its launch, since the clocks differ. */
#define CLOCK_SLACK_NS 1000000
/* The most by which work that has ended may seem to end in the future. */
#define MAX_AHEAD_NS 1000000000
#define DEVICE_RUNTIMES (DEVICE_OPENCL + 1)

struct work {
	int64_t start_ns, end_ns;
	int64_t launch_ns; /* 0 where unknown, as is the thread */
	int tid;
	uint32_t device, clock_error_ns;
	uint8_t runtime, category, direction;
	bool is_from_graph;
	uint64_t stream, correlation, bytes;
	const char *name; /* outlives the trace; may be NULL */
};

/* The earliest that is known of it. */
static inline int64_t work_origin_ns(const struct work *work)
{
	return work->launch_ns ? work->launch_ns : work->start_ns;
}

bool work_is_of_known_runtime(uint64_t runtime);

/* Mends what can be mended. False where the work cannot be true. */
bool work_check(struct work *work, int64_t now_ns);
