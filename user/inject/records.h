/* What the library in a job hands to the tracer. Times are by the job's CLOCK_MONOTONIC. */
#pragma once

#include <stdint.h>

/* A bit each in the word by which a tracer says what it wants. */
enum inject_topic {
	TOPIC_DEVICE,
	TOPIC_MARKERS,
	TOPIC_HEAP,
	TOPIC_COUNT
};

#define INJECT_HEAP_AREA_SIZE (2 << 20)

enum inject_record_type {
	RECORD_DEVICE_WORK = 1,
	RECORD_DEVICE_SETTLED,
};

enum device_runtime {
	DEVICE_CUPTI = 1,
	DEVICE_MSPTI,
	DEVICE_OPENCL,
};

enum device_category {
	DEVICE_KERNEL = 1,
	DEVICE_COPY,
	DEVICE_FILL,
	DEVICE_COLLECTIVE,
};

enum device_direction {
	DEVICE_HOST_TO_DEVICE = 1,
	DEVICE_DEVICE_TO_HOST,
	DEVICE_DEVICE_TO_DEVICE,
	DEVICE_HOST_TO_HOST,
};

#define DEVICE_NAME_LIMIT 1024

/* One piece of work that has ended on a device. What is not known is 0. */
struct device_work {
	uint8_t runtime, category, direction;
	uint8_t is_from_graph;
	int32_t tid;		 /* that launched it, in the job's PID namespace */
	uint32_t device;	 /* as the runtime numbers them, from 0; always known */
	uint32_t clock_error_ns; /* of start_ns and end_ns against launch_ns; their difference is
				    the device's own */
	uint64_t stream, correlation;
	int64_t launch_ns; /* a moment within the host's call */
	int64_t start_ns, end_ns;
	uint64_t bytes;
	char name[]; /* as the runtime has it, so perhaps mangled; ends with a zero byte */
};

/* All of that runtime's work that was launched, or ran, before this time has been put or counted as
 * dropped. */
struct device_settled {
	uint64_t runtime;
	int64_t until_ns;
};

_Static_assert(sizeof(struct device_work) == 64, "the library and the tracer may be built apart");
_Static_assert(sizeof(struct device_settled) == 16, "likewise");
