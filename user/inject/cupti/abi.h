/*
 * What is used of CUPTI's interface: the beginning of each record, which is the same from CUDA 11.0
 * on. Members have NVIDIA's names. tests/workloads/devices/cupti_layout.cpp compares all with the
 * real headers.
 */
#pragma once

#include <stdint.h>

#define CUPTI_OLDEST_VERSION 13
#define CUPTI_NEWEST_VERSION 130299

enum {
	CUPTI_OK = 0,
	CUPTI_NO_MORE_RECORDS = 12,
	CUPTI_NOT_INITIALIZED = 15,
	CUPTI_HAS_SUBSCRIBER = 39,
};

enum {
	CUPTI_KIND_COPY = 1,
	CUPTI_KIND_FILL = 2,
	CUPTI_KIND_DRIVER_CALL = 4,
	CUPTI_KIND_RUNTIME_CALL = 5,
	CUPTI_KIND_CONCURRENT_KERNEL = 10,
	CUPTI_KIND_PEER_COPY = 22,
};

enum {
	CUPTI_HOST_TO_DEVICE = 1,
	CUPTI_DEVICE_TO_HOST,
	CUPTI_HOST_TO_ARRAY,
	CUPTI_ARRAY_TO_HOST,
	CUPTI_ARRAY_TO_ARRAY,
	CUPTI_ARRAY_TO_DEVICE,
	CUPTI_DEVICE_TO_ARRAY,
	CUPTI_DEVICE_TO_DEVICE,
	CUPTI_HOST_TO_HOST,
	CUPTI_PEER_TO_PEER,
};

#define CUPTI_FLUSH_FORCED 1
#define CUPTI_SYSTEM_THREAD_IDS 1

struct cupti_kernel {
	uint32_t kind, unused_4[3];
	uint64_t start, end, unused_32;
	uint32_t deviceId, unused_44, streamId, unused_52[10], correlationId;
	uint64_t unused_96;
	const char *name;
	uint64_t unused_112[4], graphNodeId;
};

struct cupti_copy {
	uint32_t kind;
	uint8_t copyKind, unused_5[3];
	uint64_t bytes, start, end;
	uint32_t deviceId, unused_36, streamId, correlationId;
	uint64_t unused_48[2], graphNodeId;
};

struct cupti_peer_copy {
	uint32_t kind;
	uint8_t copyKind, unused_5[3];
	uint64_t bytes, start, end;
	uint32_t deviceId, unused_36, streamId, unused_44[4], correlationId;
	uint64_t unused_64, graphNodeId;
};

struct cupti_fill {
	uint32_t kind, unused_4;
	uint64_t bytes, start, end;
	uint32_t deviceId, unused_36, streamId, correlationId;
	uint64_t unused_48[2], graphNodeId;
};

struct cupti_call {
	uint32_t kind, unused_4;
	uint64_t start, end;
	uint32_t unused_24, threadId, correlationId;
};
