/* How device_steps, and the stand-ins for its driver and for CUPTI or MSPTI, work together. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum planned_kind {
	PLANNED_KERNEL,
	PLANNED_COLLECTIVE,
	PLANNED_COPY,
	PLANNED_PEER_COPY,
	PLANNED_FILL,
};

/* Times count from the moment at which the device begins on a step. Without an end it has none. */
struct planned_work {
	enum planned_kind kind;
	const char *name;
	uint32_t stream;
	uint64_t start_us, end_us, bytes;
	bool is_from_graph;
};

#define PLANNED_DEVICE 1

/* The driver's: what the next call launches. */
void plan_launch(const struct planned_work *work, size_t count);
#ifndef REAL_HEADERS
int cuInit(unsigned int flags);
int cuLaunchKernel(void *function, unsigned int grid_x, unsigned int grid_y, unsigned int grid_z,
		   unsigned int block_x, unsigned int block_y, unsigned int block_z,
		   unsigned int shared, void *stream, void **arguments, void **extra);
int cuGraphLaunch(void *graph, void *stream);
int cuMemcpyHtoDAsync_v2(void *to, const void *from, size_t bytes, void *stream);
int cuMemcpyDtoDAsync_v2(void *to, const void *from, size_t bytes, void *stream);
int cuMemsetD8Async(void *to, unsigned char value, size_t bytes, void *stream);
#endif

/* CUPTI's or MSPTI's. The device began at `base_ns`, by CLOCK_REALTIME. */
void stand_in_launch(const struct planned_work *work, size_t count);
void stand_in_complete(uint64_t base_ns);
bool stand_in_is_enabled(void);
/* Whether nothing is enabled, subscribed, changed or borrowed. */
bool stand_in_is_untouched(void);
/* Subscribes as a profiler in the job would, and returns the result. */
int stand_in_profile(void);
