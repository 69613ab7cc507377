/*
 * What the tables of accelerators' runtimes share. A row says where a function has its arguments
 * by filling the slots below, and the decoders use those that are filled.
 */
#pragma once

#include "runtime/runtime.h"

enum launch_slot {
	SLOT_STREAM, /* of any call */
	SLOT_KERNEL,
	SLOT_GRID, /* x, y and z; a dim3 has x and y in the first */
	SLOT_BLOCK = SLOT_GRID + 3,
	SLOT_STUB = SLOT_BLOCK + 3, /* perhaps an address within the kernel's host stub */
};

/* For allocations too. */
enum copy_slot {
	SLOT_WIDTH = SLOT_STREAM + 1,
	SLOT_HEIGHT,
	SLOT_DEPTH,
	SLOT_KIND,
	SLOT_FROM_TYPE,
	SLOT_TO_TYPE,
	SLOT_FROM_ARRAY,
	SLOT_TO_ARRAY,
};

enum naming_slot {
	SLOT_HANDLE,
	SLOT_ORIGIN
};

/* A row's detail: stream 0 is the calling thread's own. */
#define PER_THREAD 1

#define HOST_TO_DEVICE "host_to_device"
#define DEVICE_TO_HOST "device_to_host"
#define DEVICE_TO_DEVICE "device_to_device"

/* clang-format off */

/* The headers have C++ overloads that call these functions, so only the very symbol will do. */
#define FUNCTION(name, ...) { .symbol = "=" name, .api = name, __VA_ARGS__ }
#define WITH_VARIANT(name, suffix, ...) \
	FUNCTION(name, __VA_ARGS__), FUNCTION(name suffix, .detail = PER_THREAD, __VA_ARGS__)

#define ENQUEUES .timing = CALL_TIMED_ON_REQUEST
#define WAITS .timing = CALL_TIMED, .phase = STEP_PHASE_DEVICE_WAIT

#define LAUNCH .role = CALL_LAUNCH, ENQUEUES, .decode = device_launch
#define GRAPH_LAUNCH .role = CALL_LAUNCH, ENQUEUES, .decode = device_graph_launch
#define COPY .role = CALL_COPY, WAITS, .decode = device_transfer
#define ASYNC_COPY .role = CALL_COPY, ENQUEUES, .decode = device_transfer
#define ALLOCATE .role = CALL_ALLOCATE, .timing = CALL_TIMED, .decode = device_transfer
#define ASYNC_ALLOCATE .role = CALL_ALLOCATE, ENQUEUES, .decode = device_transfer
#define FREE .role = CALL_FREE, .timing = CALL_TIMED
#define ASYNC_FREE .role = CALL_FREE, ENQUEUES, .decode = device_transfer
#define SYNC .role = CALL_SYNC, WAITS, .decode = device_transfer

/* The numbers are those of arguments, where a dim3 counts as two. */
#define SLOT(slot) .recipe.values[slot]
#define STREAM(number) SLOT(SLOT_STREAM) = ARGUMENT(number, 8)
#define KERNEL(number) SLOT(SLOT_KERNEL) = ARGUMENT(number, 8)
#define BYTES(number) SLOT(SLOT_WIDTH) = ARGUMENT(number, 8)
#define AREA(number) BYTES(number), SLOT(SLOT_HEIGHT) = ARGUMENT((number) + 1, 8)
#define KIND(number) SLOT(SLOT_KIND) = ARGUMENT(number, 4)
#define DIM3(slot, number) \
	SLOT(slot) = ARGUMENT(number, 8), SLOT((slot) + 2) = ARGUMENT((number) + 1, 4)
#define DIM3_AT(slot, offset) \
	SLOT(slot) = AT_ARGUMENT(1, offset, 8), SLOT((slot) + 2) = AT_ARGUMENT(1, (offset) + 8, 4)
#define XYZ(slot, number) SLOT(slot) = ARGUMENT(number, 4), \
	SLOT((slot) + 1) = ARGUMENT((number) + 1, 4), SLOT((slot) + 2) = ARGUMENT((number) + 2, 4)
#define AREA_AT(offset) SLOT(SLOT_WIDTH) = AT_ARGUMENT(1, offset, 8), \
	SLOT(SLOT_HEIGHT) = AT_ARGUMENT(1, (offset) + 8, 8)
#define VOLUME_AT(offset) AREA_AT(offset), SLOT(SLOT_DEPTH) = AT_ARGUMENT(1, (offset) + 16, 8)
#define ARRAYS_AT(from, to) SLOT(SLOT_FROM_ARRAY) = AT_ARGUMENT(1, from, 8), \
	SLOT(SLOT_TO_ARRAY) = AT_ARGUMENT(1, to, 8)

/* As cudaLaunchKernel, cuLaunchKernel and cuLaunchKernelEx have them. */
#define STUB_AND_SHAPE KERNEL(1), DIM3(SLOT_GRID, 2), DIM3(SLOT_BLOCK, 4), STREAM(8)
#define HANDLE_AND_SHAPE KERNEL(1), XYZ(SLOT_GRID, 2), XYZ(SLOT_BLOCK, 5), STREAM(9)
#define CONFIG_AND_KERNEL KERNEL(2), DIM3_AT(SLOT_GRID, 0), DIM3_AT(SLOT_BLOCK, 12), \
	SLOT(SLOT_STREAM) = AT_ARGUMENT(1, 32, 8)

/* cudaMemcpy3DParms and hipMemcpy3DParms. */
#define PARAMETERS_3D VOLUME_AT(128), ARRAYS_AT(0, 64), SLOT(SLOT_KIND) = AT_ARGUMENT(1, 152, 4)

/* Functions that store a kernel's handle at `out`, and return 0. */
#define GIVES_HANDLE(out) SLOT(SLOT_HANDLE) = ARGUMENT(out, 8), .recipe.result = VALUE(SLOT_HANDLE)
#define BY_NAME(out, name) GIVES_HANDLE(out), SLOT(SLOT_ORIGIN) = ARGUMENT(name, 8), \
	.recipe.text = VALUE(SLOT_ORIGIN), .returned = device_kernel_named
#define BY_HANDLE(out, original) GIVES_HANDLE(out), SLOT(SLOT_ORIGIN) = ARGUMENT(original, 8), \
	.returned = device_kernel_aliased
#define REGISTERS_KERNEL SLOT(SLOT_HANDLE) = ARGUMENT(2, 8), SLOT(SLOT_ORIGIN) = ARGUMENT(4, 8), \
	.decode = device_kernel_registered

#define FUNCTIONS(table) .functions = (table), .function_count = sizeof(table) / sizeof((table)[0])

/* clang-format on */

typedef void decoder(struct subject *subject, const struct arguments *arguments, struct call *call);

decoder device_launch, device_graph_launch, device_transfer;
decoder device_kernel_named, device_kernel_aliased, device_kernel_registered;

/* For a launch whose grid was given in threads. A last block that is not full counts as one. */
void device_threads_to_blocks(struct call *call, const uint64_t threads[3]);
