/* The CUDA runtime (libcudart, shared or static) and the driver under it (libcuda). */
#include "runtime/device.h"

/* clang-format off */

/* A function, and its variant for programs that give each thread a default stream of its own. */
#define PTSZ(name, ...) WITH_VARIANT(name, "_ptsz", __VA_ARGS__)
#define PTDS(name, ...) WITH_VARIANT(name, "_ptds", __VA_ARGS__)

/*
 * Since CUDA 13, <<<>>> passes a handle that it asked for once, perhaps before the attach. Its
 * __cudaLaunchKernel jumps to cudaLaunchKernel, so the caller is still the kernel's stub.
 */
#define CALLED_BY_STUB SLOT(SLOT_STUB) = RETURN_ADDRESS

#define PEER_PARAMETERS_3D VOLUME_AT(144), ARRAYS_AT(0, 72), .op = DEVICE_TO_DEVICE

static const struct runtime_function runtime_functions[] = {
	PTSZ("cudaLaunchKernel", LAUNCH, STUB_AND_SHAPE, CALLED_BY_STUB),
	PTSZ("cudaLaunchCooperativeKernel", LAUNCH, STUB_AND_SHAPE),
	PTSZ("cudaLaunchKernelExC", LAUNCH, CONFIG_AND_KERNEL),
	PTSZ("cudaGraphLaunch", GRAPH_LAUNCH, STREAM(2)),

	FUNCTION("__cudaRegisterFunction", REGISTERS_KERNEL),
	FUNCTION("__cudaGetKernel", BY_HANDLE(1, 2)),
	FUNCTION("cudaGetKernel", BY_HANDLE(1, 2)),
	FUNCTION("cudaGetFuncBySymbol", BY_HANDLE(1, 2)),
	FUNCTION("cudaLibraryGetKernel", BY_NAME(1, 3)),

	PTDS("cudaMemcpy", COPY, BYTES(3), KIND(4)),
	PTDS("cudaMemcpyToSymbol", COPY, BYTES(3), KIND(5)),
	PTDS("cudaMemcpyFromSymbol", COPY, BYTES(3), KIND(5)),
	PTDS("cudaMemcpy2D", COPY, AREA(5), KIND(7)),
	PTDS("cudaMemcpy2DToArray", COPY, AREA(6), KIND(8)),
	PTDS("cudaMemcpy2DFromArray", COPY, AREA(6), KIND(8)),
	PTDS("cudaMemcpy2DArrayToArray", COPY, AREA(7), KIND(9)),
	PTDS("cudaMemcpy3D", COPY, PARAMETERS_3D),
	PTDS("cudaMemcpy3DPeer", COPY, PEER_PARAMETERS_3D),
	FUNCTION("cudaMemcpyPeer", COPY, BYTES(5), .op = DEVICE_TO_DEVICE),

	PTSZ("cudaMemcpyAsync", ASYNC_COPY, BYTES(3), KIND(4), STREAM(5)),
	PTSZ("cudaMemcpyToSymbolAsync", ASYNC_COPY, BYTES(3), KIND(5), STREAM(6)),
	PTSZ("cudaMemcpyFromSymbolAsync", ASYNC_COPY, BYTES(3), KIND(5), STREAM(6)),
	PTSZ("cudaMemcpy2DAsync", ASYNC_COPY, AREA(5), KIND(7), STREAM(8)),
	PTSZ("cudaMemcpy2DToArrayAsync", ASYNC_COPY, AREA(6), KIND(8), STREAM(9)),
	PTSZ("cudaMemcpy2DFromArrayAsync", ASYNC_COPY, AREA(6), KIND(8), STREAM(9)),
	PTSZ("cudaMemcpy3DAsync", ASYNC_COPY, PARAMETERS_3D, STREAM(2)),
	PTSZ("cudaMemcpy3DPeerAsync", ASYNC_COPY, PEER_PARAMETERS_3D, STREAM(2)),
	FUNCTION("cudaMemcpyPeerAsync", ASYNC_COPY, BYTES(5), STREAM(6), .op = DEVICE_TO_DEVICE),
	/* Their sizes are in a list, and CUDA 13 moved the stream. */
	PTSZ("cudaMemcpyBatchAsync", ASYNC_COPY),
	PTSZ("cudaMemcpy3DBatchAsync", ASYNC_COPY),

	FUNCTION("cudaMalloc", ALLOCATE, BYTES(2)),
	FUNCTION("cudaMallocManaged", ALLOCATE, BYTES(2)),
	FUNCTION("cudaMallocPitch", ALLOCATE, AREA(3)),
	FUNCTION("cudaMalloc3D", ALLOCATE),
	PTSZ("cudaMallocAsync", ASYNC_ALLOCATE, BYTES(2), STREAM(3)),
	PTSZ("cudaMallocFromPoolAsync", ASYNC_ALLOCATE, BYTES(2), STREAM(4)),
	FUNCTION("cudaFree", FREE),
	PTSZ("cudaFreeAsync", ASYNC_FREE, STREAM(2)),

	FUNCTION("cudaDeviceSynchronize", SYNC),
	FUNCTION("cudaThreadSynchronize", SYNC),
	FUNCTION("cudaEventSynchronize", SYNC),
	PTSZ("cudaStreamSynchronize", SYNC, STREAM(1)),
};

#define DRIVER(name, ...) FUNCTION(name, .layer = 1, __VA_ARGS__)
#define DRIVER_PTSZ(name, ...) PTSZ(name, .layer = 1, __VA_ARGS__)
#define DRIVER_PTDS(name, ...) PTDS(name, .layer = 1, __VA_ARGS__)

/* CUDA_MEMCPY2D; CUDA_MEMCPY3D and CUDA_MEMCPY3D_PEER. */
#define TYPES_AT(from, to) SLOT(SLOT_FROM_TYPE) = AT_ARGUMENT(1, from, 4), \
	SLOT(SLOT_TO_TYPE) = AT_ARGUMENT(1, to, 4)
#define DESCRIPTION_2D AREA_AT(112), TYPES_AT(16, 72)
#define DESCRIPTION_3D VOLUME_AT(176), TYPES_AT(32, 120)

/* Where there is a _v2 of a copy or an allocation, the plain name is for 32-bit devices. */
static const struct runtime_function driver_functions[] = {
	DRIVER_PTSZ("cuLaunchKernel", LAUNCH, HANDLE_AND_SHAPE),
	DRIVER_PTSZ("cuLaunchCooperativeKernel", LAUNCH, HANDLE_AND_SHAPE),
	DRIVER_PTSZ("cuLaunchKernelEx", LAUNCH, CONFIG_AND_KERNEL),
	DRIVER_PTSZ("cuGraphLaunch", GRAPH_LAUNCH, STREAM(2)),

	DRIVER("cuModuleGetFunction", BY_NAME(1, 3)),
	DRIVER("cuLibraryGetKernel", BY_NAME(1, 3)),
	DRIVER("cuKernelGetFunction", BY_HANDLE(1, 2)),

	DRIVER_PTDS("cuMemcpy", COPY, BYTES(3)),
	DRIVER_PTDS("cuMemcpyHtoD_v2", COPY, BYTES(3), .op = HOST_TO_DEVICE),
	DRIVER_PTDS("cuMemcpyDtoH_v2", COPY, BYTES(3), .op = DEVICE_TO_HOST),
	DRIVER_PTDS("cuMemcpyDtoD_v2", COPY, BYTES(3), .op = DEVICE_TO_DEVICE),
	DRIVER_PTDS("cuMemcpyPeer", COPY, BYTES(5), .op = DEVICE_TO_DEVICE),
	DRIVER_PTDS("cuMemcpy2D_v2", COPY, DESCRIPTION_2D),
	DRIVER_PTDS("cuMemcpy2DUnaligned_v2", COPY, DESCRIPTION_2D),
	DRIVER_PTDS("cuMemcpy3D_v2", COPY, DESCRIPTION_3D),
	DRIVER_PTDS("cuMemcpy3DPeer", COPY, DESCRIPTION_3D),

	DRIVER_PTSZ("cuMemcpyAsync", ASYNC_COPY, BYTES(3), STREAM(4)),
	DRIVER_PTSZ("cuMemcpyHtoDAsync_v2", ASYNC_COPY, BYTES(3), STREAM(4), .op = HOST_TO_DEVICE),
	DRIVER_PTSZ("cuMemcpyDtoHAsync_v2", ASYNC_COPY, BYTES(3), STREAM(4), .op = DEVICE_TO_HOST),
	DRIVER_PTSZ("cuMemcpyDtoDAsync_v2", ASYNC_COPY, BYTES(3), STREAM(4), .op = DEVICE_TO_DEVICE),
	DRIVER_PTSZ("cuMemcpyPeerAsync", ASYNC_COPY, BYTES(5), STREAM(6), .op = DEVICE_TO_DEVICE),
	DRIVER_PTSZ("cuMemcpy2DAsync_v2", ASYNC_COPY, DESCRIPTION_2D, STREAM(2)),
	DRIVER_PTSZ("cuMemcpy3DAsync_v2", ASYNC_COPY, DESCRIPTION_3D, STREAM(2)),
	DRIVER_PTSZ("cuMemcpy3DPeerAsync", ASYNC_COPY, DESCRIPTION_3D, STREAM(2)),
	DRIVER_PTSZ("cuMemcpyBatchAsync", ASYNC_COPY),
	DRIVER_PTSZ("cuMemcpyBatchAsync_v2", ASYNC_COPY),
	DRIVER_PTSZ("cuMemcpy3DBatchAsync", ASYNC_COPY),
	DRIVER_PTSZ("cuMemcpy3DBatchAsync_v2", ASYNC_COPY),

	DRIVER("cuMemAlloc_v2", ALLOCATE, BYTES(2)),
	DRIVER("cuMemAllocManaged", ALLOCATE, BYTES(2)),
	DRIVER("cuMemAllocPitch_v2", ALLOCATE, AREA(3)),
	DRIVER("cuMemCreate", ALLOCATE, BYTES(2)),
	DRIVER_PTSZ("cuMemAllocAsync", ASYNC_ALLOCATE, BYTES(2), STREAM(3)),
	DRIVER_PTSZ("cuMemAllocFromPoolAsync", ASYNC_ALLOCATE, BYTES(2), STREAM(4)),
	DRIVER("cuMemFree_v2", FREE),
	DRIVER("cuMemRelease", FREE),
	DRIVER_PTSZ("cuMemFreeAsync", ASYNC_FREE, STREAM(2)),

	DRIVER("cuCtxSynchronize", SYNC),
	DRIVER("cuCtxSynchronize_v2", SYNC),
	DRIVER("cuEventSynchronize", SYNC),
	DRIVER_PTSZ("cuStreamSynchronize", SYNC, STREAM(1)),
};

/* clang-format on */

const struct runtime runtime_cudart = { .name = "cudart", FUNCTIONS(runtime_functions) };
const struct runtime runtime_cuda = { .name = "cuda", FUNCTIONS(driver_functions) };
