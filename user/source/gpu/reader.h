/* The child that reads one vendor's devices, and what passes over the socket to it. */
#pragma once

#include "model/clock.h"
#include "source/gpu/vendor.h"

/* Followed by the vendor's name, and the request's `wanted`, `interval_ns` and `by_name`. */
#define GPU_READER_VERB "read-gpus"

/* A device that takes longer over a reading is hung. */
#define GPU_PATIENCE_NS (3 * NS_PER_S)

/* Read every device at that time. It replaces an order that is not due yet. */
struct gpu_order {
	uint64_t serial; /* the reading that the child takes by itself at its start has 0 */
	int64_t due_ns;
};

enum gpu_report_type {
	GPU_REPORT_FAILURE, /* of the back end, with `why`; the child ends */
	GPU_REPORT_COUNT,   /* in `index` */
	GPU_REPORT_NAME,    /* `identity` */
	GPU_REPORT_READING,
	GPU_REPORT_LOSS, /* with `why`, and what was read before it */
};

/* Sent without the processes that are not in use. */
struct gpu_report {
	enum gpu_report_type type;
	unsigned int index;
	uint64_t serial; /* of the order that it answers */
	int64_t time_ns;
	bool follows_gap; /* its means do not reach back to the report before it */
	struct gpu_identity identity;
	char why[GPU_WHY_SIZE];
	struct gpu_reading reading;
};

int gpu_reader_main(int argc, char **argv);
