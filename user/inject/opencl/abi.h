/* What the layer needs of OpenCL's ABI. tests/workloads/opencl_abi.c compares it with Khronos's. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* NOLINTBEGIN(bugprone-reserved-identifier,bugprone-macro-parentheses) */
typedef struct _cl_platform_id *cl_platform_id;
typedef struct _cl_device_id *cl_device_id;
typedef struct _cl_context *cl_context;
typedef struct _cl_command_queue *cl_command_queue;
typedef struct _cl_mem *cl_mem;
typedef struct _cl_program *cl_program;
typedef struct _cl_kernel *cl_kernel;
typedef struct _cl_event *cl_event;

/* clang-format off */

#define OPENCL_CONSTANTS(X) \
	X(SUCCESS, 0) \
	X(PROFILING_INFO_NOT_AVAILABLE, -7) \
	X(INVALID_VALUE, -30) \
	X(COMPLETE, 0) \
	X(QUEUE_PROFILING_ENABLE, 1 << 1) \
	X(QUEUE_ON_DEVICE, 1 << 2) \
	X(DEVICE_PROFILING_TIMER_RESOLUTION, 0x1025) \
	X(DEVICE_PLATFORM, 0x1031) \
	X(DEVICE_PARENT_DEVICE, 0x1042) \
	X(QUEUE_DEVICE, 0x1091) \
	X(QUEUE_PROPERTIES, 0x1093) \
	X(QUEUE_PROPERTIES_ARRAY, 0x1098) \
	X(IMAGE_ELEMENT_SIZE, 0x1111) \
	X(KERNEL_FUNCTION_NAME, 0x1190) \
	X(EVENT_COMMAND_QUEUE, 0x11d0) \
	X(EVENT_REFERENCE_COUNT, 0x11d2) \
	X(EVENT_COMMAND_EXECUTION_STATUS, 0x11d3) \
	X(PROFILING_COMMAND_QUEUED, 0x1280) \
	X(PROFILING_COMMAND_START, 0x1282) \
	X(PROFILING_COMMAND_END, 0x1283) \
	X(LAYER_API_VERSION, 0x4240) \
	X(LAYER_NAME, 0x4241) \
	X(LAYER_API_VERSION_100, 100)

#define OPENCL_DEVICE_TYPE_ALL 0xffffffff

#define OPENCL_QUERY uint32_t name, size_t size, void *value, size_t *size_out
#define OPENCL_EVENTS uint32_t wait_count, const cl_event *waits, cl_event *event
#define OPENCL_RECTANGLES const size_t *origin, const size_t *other_origin, const size_t *region, \
	size_t row, size_t slice, size_t other_row, size_t other_slice

/* Each function's place in a dispatch table, its name, its result and its parameters. */
#define OPENCL_FUNCTIONS(X) \
	X(2, clGetDeviceIDs, int32_t, cl_platform_id, uint64_t, uint32_t, cl_device_id *, uint32_t *) \
	X(3, clGetDeviceInfo, int32_t, cl_device_id, OPENCL_QUERY) \
	X(9, clCreateCommandQueue, cl_command_queue, cl_context, cl_device_id, uint64_t, int32_t *) \
	X(10, clRetainCommandQueue, int32_t, cl_command_queue) \
	X(11, clReleaseCommandQueue, int32_t, cl_command_queue) \
	X(12, clGetCommandQueueInfo, int32_t, cl_command_queue, OPENCL_QUERY) \
	X(13, clSetCommandQueueProperty, int32_t, cl_command_queue, uint64_t, uint32_t, uint64_t *) \
	X(21, clGetImageInfo, int32_t, cl_mem, OPENCL_QUERY) \
	X(34, clCreateKernel, cl_kernel, cl_program, const char *, int32_t *) \
	X(35, clCreateKernelsInProgram, int32_t, cl_program, uint32_t, cl_kernel *, uint32_t *) \
	X(39, clGetKernelInfo, int32_t, cl_kernel, OPENCL_QUERY) \
	X(42, clGetEventInfo, int32_t, cl_event, OPENCL_QUERY) \
	X(43, clRetainEvent, int32_t, cl_event) \
	X(44, clReleaseEvent, int32_t, cl_event) \
	X(45, clGetEventProfilingInfo, int32_t, cl_event, OPENCL_QUERY) \
	X(48, clEnqueueReadBuffer, int32_t, cl_command_queue, cl_mem, uint32_t, size_t, size_t, \
	  void *, OPENCL_EVENTS) \
	X(49, clEnqueueWriteBuffer, int32_t, cl_command_queue, cl_mem, uint32_t, size_t, size_t, \
	  const void *, OPENCL_EVENTS) \
	X(50, clEnqueueCopyBuffer, int32_t, cl_command_queue, cl_mem, cl_mem, size_t, size_t, \
	  size_t, OPENCL_EVENTS) \
	X(51, clEnqueueReadImage, int32_t, cl_command_queue, cl_mem, uint32_t, const size_t *, \
	  const size_t *, size_t, size_t, void *, OPENCL_EVENTS) \
	X(52, clEnqueueWriteImage, int32_t, cl_command_queue, cl_mem, uint32_t, const size_t *, \
	  const size_t *, size_t, size_t, const void *, OPENCL_EVENTS) \
	X(53, clEnqueueCopyImage, int32_t, cl_command_queue, cl_mem, cl_mem, const size_t *, \
	  const size_t *, const size_t *, OPENCL_EVENTS) \
	X(54, clEnqueueCopyImageToBuffer, int32_t, cl_command_queue, cl_mem, cl_mem, \
	  const size_t *, const size_t *, size_t, OPENCL_EVENTS) \
	X(55, clEnqueueCopyBufferToImage, int32_t, cl_command_queue, cl_mem, cl_mem, size_t, \
	  const size_t *, const size_t *, OPENCL_EVENTS) \
	X(56, clEnqueueMapBuffer, void *, cl_command_queue, cl_mem, uint32_t, uint64_t, size_t, \
	  size_t, OPENCL_EVENTS, int32_t *) \
	X(57, clEnqueueMapImage, void *, cl_command_queue, cl_mem, uint32_t, uint64_t, \
	  const size_t *, const size_t *, size_t *, size_t *, OPENCL_EVENTS, int32_t *) \
	X(58, clEnqueueUnmapMemObject, int32_t, cl_command_queue, cl_mem, void *, OPENCL_EVENTS) \
	X(59, clEnqueueNDRangeKernel, int32_t, cl_command_queue, cl_kernel, uint32_t, \
	  const size_t *, const size_t *, const size_t *, OPENCL_EVENTS) \
	X(60, clEnqueueTask, int32_t, cl_command_queue, cl_kernel, OPENCL_EVENTS) \
	X(61, clEnqueueNativeKernel, int32_t, cl_command_queue, void (*)(void *), void *, size_t, \
	  uint32_t, const cl_mem *, const void **, OPENCL_EVENTS) \
	X(65, clGetExtensionFunctionAddress, void *, const char *) \
	X(81, clSetEventCallback, int32_t, cl_event, int32_t, void (*)(cl_event, int32_t, void *), \
	  void *) \
	X(86, clEnqueueReadBufferRect, int32_t, cl_command_queue, cl_mem, uint32_t, \
	  OPENCL_RECTANGLES, void *, OPENCL_EVENTS) \
	X(87, clEnqueueWriteBufferRect, int32_t, cl_command_queue, cl_mem, uint32_t, \
	  OPENCL_RECTANGLES, const void *, OPENCL_EVENTS) \
	X(88, clEnqueueCopyBufferRect, int32_t, cl_command_queue, cl_mem, cl_mem, \
	  OPENCL_RECTANGLES, OPENCL_EVENTS) \
	X(102, clEnqueueFillBuffer, int32_t, cl_command_queue, cl_mem, const void *, size_t, \
	  size_t, size_t, OPENCL_EVENTS) \
	X(103, clEnqueueFillImage, int32_t, cl_command_queue, cl_mem, const void *, \
	  const size_t *, const size_t *, OPENCL_EVENTS) \
	X(104, clEnqueueMigrateMemObjects, int32_t, cl_command_queue, uint32_t, const cl_mem *, \
	  uint64_t, OPENCL_EVENTS) \
	X(107, clGetExtensionFunctionAddressForPlatform, void *, cl_platform_id, const char *) \
	X(123, clCreateCommandQueueWithProperties, cl_command_queue, cl_context, cl_device_id, \
	  const uint64_t *, int32_t *) \
	X(129, clEnqueueSVMMemcpy, int32_t, cl_command_queue, uint32_t, void *, const void *, \
	  size_t, OPENCL_EVENTS) \
	X(130, clEnqueueSVMMemFill, int32_t, cl_command_queue, void *, const void *, size_t, \
	  size_t, OPENCL_EVENTS) \
	X(131, clEnqueueSVMMap, int32_t, cl_command_queue, uint32_t, uint64_t, void *, size_t, \
	  OPENCL_EVENTS) \
	X(132, clEnqueueSVMUnmap, int32_t, cl_command_queue, void *, OPENCL_EVENTS) \
	X(137, clCloneKernel, cl_kernel, cl_kernel, int32_t *) \
	X(139, clEnqueueSVMMigrateMem, int32_t, cl_command_queue, uint32_t, const void **, \
	  const size_t *, uint64_t, OPENCL_EVENTS)

#define OPENCL_TABLE_LENGTH 140

#define OPENCL_CONSTANT(name, value) OPENCL_##name = (value),
enum { OPENCL_CONSTANTS(OPENCL_CONSTANT) };

#define OPENCL_MEMBER(place, name, result, ...) \
	struct { void *before_##name[place]; result (*name)(__VA_ARGS__); };
union opencl_table {
	void *entries[OPENCL_TABLE_LENGTH];
	OPENCL_FUNCTIONS(OPENCL_MEMBER)
};

/* clang-format on */
/* NOLINTEND(bugprone-reserved-identifier,bugprone-macro-parentheses) */
