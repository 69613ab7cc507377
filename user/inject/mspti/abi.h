/* What is used of MSPTI's interface, after its mspti_activity.h and mspti_result.h. */
#pragma once

#include <stdint.h>

enum {
	MSPTI_OK = 0,
	MSPTI_HAS_SUBSCRIBER = 2,
	MSPTI_NO_MORE_RECORDS = 3,
	MSPTI_INNER_ERROR = 999,
};

enum {
	MSPTI_KIND_KERNEL = 2,
	MSPTI_KIND_CALL = 3,
	MSPTI_KIND_FILL = 6,
	MSPTI_KIND_COPY = 7,
	MSPTI_KIND_COMMUNICATION = 9,
};

enum {
	MSPTI_HOST_TO_HOST = 1,
	MSPTI_HOST_TO_DEVICE,
	MSPTI_DEVICE_TO_HOST,
	MSPTI_DEVICE_TO_DEVICE,
};

/* Of a device or a stream. */
#define MSPTI_NO_ID UINT32_MAX

struct __attribute__((packed)) mspti_call {
	uint32_t kind;
	uint64_t start_ns, end_ns;
	uint32_t pid, tid;
	uint64_t correlation;
};

struct __attribute__((packed)) mspti_kernel {
	uint32_t kind;
	uint64_t start_ns, end_ns;
	uint32_t device, stream;
	uint64_t correlation;
	const char *type, *name;
};

/* A fill is the same, with its value for the direction. */
struct __attribute__((packed)) mspti_copy {
	uint32_t kind, direction;
	uint64_t bytes, start_ns, end_ns;
	uint32_t device, stream;
	uint64_t correlation;
	uint8_t is_asynchronous;
};

struct __attribute__((packed)) mspti_communication {
	uint32_t kind, type;
	uint64_t count;
	uint32_t device, stream;
	uint64_t start_ns, end_ns;
	const char *algorithm, *name, *group;
	uint64_t correlation;
};
