/* Gathers one device's readings, and writes them as rows. */
#pragma once

#include "source/gpu/reader.h"
#include "source/node/counter.h"
#include "source/trace.h"

/* Start from zeroes. */
struct gpu_device {
	struct gpu_identity identity;
	struct gpu_reading latest;
	int64_t since_ns, until_ns; /* what the next row covers; 0 without a baseline */
	uint64_t broken, sampled;   /* GPU_BIT()s, in that time */
	struct {
		struct counter counter;
		uint64_t increase;
		double sum, weight; /* of means, by nanoseconds */
	} values[GPU_VALUE_COUNT];
};

void gpu_device_take(struct gpu_device *device, const struct gpu_report *report);

/* Writes the `fields` of what has been taken since the last time, if anything has. */
void gpu_device_write(struct gpu_device *device, struct trace *trace, const char *vendor,
		      uint64_t fields);

/* Says instead that it did not answer in this interval. */
void gpu_device_write_state(struct gpu_device *device, struct trace *trace, const char *vendor,
			    uint64_t fields, const char *state);
