/* Numbers OpenCL's devices: each platform's in its own order, and platforms by their first use. */
#pragma once

#include "inject/opencl/clock.h"
#include "inject/opencl/layer.h"

struct opencl_device {
	cl_device_id handle;
	uint32_t number;
	size_t resolution_ns;
	struct device_clock clock; /* pending.c's, under its lock */
};

/* The queue's device, or the one that it is a part of; NULL if that cannot be told. */
struct opencl_device *opencl_device_of(cl_command_queue queue);
