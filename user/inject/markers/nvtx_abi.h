/* The part of NVTX's interface to tools that is used here, after nvtxDetail/nvtxTypes.h. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum {
	NVTX_EXPORT_CALLBACKS = 1,
	NVTX_MODULE_CORE = 1,
	NVTX_MODULE_DOMAINS = 5,
	NVTX_UNBALANCED = -1,
	NVTX_DEPTH_UNKNOWN = -2,
};

enum nvtx_core_function {
	NVTX_MARK_EX = 1,
	NVTX_MARK_A,
	NVTX_MARK_W,
	NVTX_START_EX,
	NVTX_START_A,
	NVTX_START_W,
	NVTX_END,
	NVTX_PUSH_EX,
	NVTX_PUSH_A,
	NVTX_PUSH_W,
	NVTX_POP,
};

enum nvtx_domain_function {
	NVTX_DOMAIN_MARK = 1,
	NVTX_DOMAIN_START,
	NVTX_DOMAIN_END,
	NVTX_DOMAIN_PUSH,
	NVTX_DOMAIN_POP,
	NVTX_REGISTER_A = 10,
	NVTX_REGISTER_W,
	NVTX_CREATE_A,
	NVTX_CREATE_W,
};

enum nvtx_message_type {
	NVTX_ASCII = 1,
	NVTX_WIDE,
	NVTX_REGISTERED,
};

struct nvtx_attributes {
	uint16_t version, size;
	uint32_t unused[7];
	int32_t message_type;
	const void *message;
};

struct nvtx_callbacks {
	size_t size;
	/* Returns 0 where there is no such module. */
	int (*get_table)(int module, void (****table)(void), unsigned int *size);
};
