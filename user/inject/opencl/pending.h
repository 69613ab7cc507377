/* Follows commands from the host's call to their end on the device. */
#pragma once

#include "inject/opencl/layer.h"

/* One call that enqueues. */
struct launch {
	bool is_traced;
	struct pending *pending; /* NULL where there was no room */
	cl_event *event, own_event;
};

struct command {
	const char *name; /* lasts; may be NULL */
	enum device_category category;
	enum device_direction direction;
	uint64_t bytes;
};

cl_event *launch_begin_traced(struct launch *launch, cl_event *event);
bool launch_end_traced(struct launch *launch, int32_t status);

/* Returns where the driver is to leave the command's event. */
static inline cl_event *launch_begin(struct launch *launch, cl_event *event)
{
	launch->is_traced = inject_wants(TOPIC_DEVICE);
	return launch->is_traced ? launch_begin_traced(launch, event) : event;
}

/* If true, the driver has accepted the call's arguments, and launch_follow() must be called. */
static inline bool launch_end(struct launch *launch, int32_t status)
{
	return launch->is_traced && launch_end_traced(launch, status);
}

void launch_follow(struct launch *launch, cl_command_queue queue, struct command command);

/*
 * Reports the commands that have ended without a callback, and how far all is settled. The last
 * sweep counts the rest as dropped. Returns whether any is still pending.
 */
bool pending_sweep(bool is_last);
