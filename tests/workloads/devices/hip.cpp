/* Calls HIP's functions. Without a device each fails, after its probe has seen it. */
#include <hip/hip_runtime_api.h>

#include "expect.h"

/* Only hipcc compiles the templates of hip_ext.h, which declares this. */
hipError_t hipExtModuleLaunchKernel(hipFunction_t, uint32_t, uint32_t, uint32_t, uint32_t, uint32_t,
				    uint32_t, size_t, hipStream_t, void **, void **,
				    hipEvent_t = nullptr, hipEvent_t = nullptr, uint32_t = 0);

static const hipStream_t stream = hipStreamPerThread;
static const auto IN = hipMemcpyHostToDevice, OUT = hipMemcpyDeviceToHost;
static char from[4096], to[4096];

/* As clang writes them for a kernel scale(float *): a stub, and a handle that points to it. */
PROBED void __device_stub__scale(float *)
{
}
static void (*const handle)(float *) = __device_stub__scale;

static void launch()
{
	const char *name = "scale(float*)";

	LAUNCH(name, hipLaunchKernel, &handle, dim3(GRID), dim3(BLOCK), nullptr, 9, stream);
	LAUNCH(name, hipLaunchCooperativeKernel, (const void *)handle, dim3(GRID), dim3(BLOCK),
	       nullptr, 9, stream);
	LAUNCH(name, hipExtLaunchKernel, (const void *)&handle, dim3(GRID), dim3(BLOCK), nullptr, 9,
	       stream, nullptr, nullptr, 0);
	LAUNCH(nullptr, hipModuleLaunchKernel, nullptr, GRID, BLOCK, 9, stream, nullptr, nullptr);
	LAUNCH(nullptr, hipExtModuleLaunchKernel, nullptr, 2 * 5, 3 * 6 - 1, 4 * 7, BLOCK, 9,
	       stream, nullptr, nullptr);
	LAUNCH_GRAPH(hipGraphLaunch, nullptr, stream);
}

static void copy()
{
	hipMemcpy3DParms volume = {};

	COPY(TO_DEVICE, 100, hipMemcpy, to, from, 100, IN);
	COPY(TO_DEVICE, 101, hipMemcpyHtoD, to, from, 101);
	COPY(TO_HOST, 102, hipMemcpyDtoH, to, from, 102);
	COPY(WITHIN, 103, hipMemcpyDtoD, to, from, 103);
	COPY(WITHIN, 104, hipMemcpyPeer, to, 1, from, 2, 104);
	COPY(TO_DEVICE, 105, hipMemcpyToSymbol, (const void *)to, from, 105, 8, IN);
	COPY(TO_HOST, 106, hipMemcpyFromSymbol, to, (const void *)from, 106, 8, OUT);
	COPY(TO_HOST, 77, hipMemcpy2D, to, 64, from, 32, 11, 7, OUT);
	COPY_ON_STREAM(TO_HOST, 110, hipMemcpyWithStream, to, from, 110, OUT, stream);
	COPY_ON_STREAM(TO_DEVICE, 111, hipMemcpyAsync, to, from, 111, IN, stream);
	COPY_ON_STREAM(TO_DEVICE, 112, hipMemcpyHtoDAsync, to, from, 112, stream);
	COPY_ON_STREAM(TO_HOST, 113, hipMemcpyDtoHAsync, to, from, 113, stream);
	COPY_ON_STREAM(WITHIN, 114, hipMemcpyDtoDAsync, to, from, 114, stream);
	COPY_ON_STREAM(WITHIN, 115, hipMemcpyPeerAsync, to, 1, from, 2, 115, stream);
	COPY_ON_STREAM(TO_DEVICE, 116, hipMemcpyToSymbolAsync, (const void *)to, from, 116, 8, IN,
		       stream);
	COPY_ON_STREAM(TO_HOST, 117, hipMemcpyFromSymbolAsync, to, (const void *)from, 117, 8, OUT,
		       stream);
	COPY_ON_STREAM(TO_HOST, 77, hipMemcpy2DAsync, to, 64, from, 32, 11, 7, OUT, stream);
	volume.extent = { 11, 7, 3 };
	volume.kind = OUT;
	COPY(TO_HOST, 231, hipMemcpy3D, &volume);
	COPY_ON_STREAM(TO_HOST, 231, hipMemcpy3DAsync, &volume, stream);
}

static void allocate_and_wait()
{
	void *memory;
	size_t pitch;

	ALLOCATE(200, hipMalloc, &memory, 200);
	ALLOCATE(201, hipExtMallocWithFlags, &memory, 201, 0);
	ALLOCATE(202, hipMallocManaged, &memory, 202, hipMemAttachGlobal);
	ALLOCATE(77, hipMallocPitch, &memory, &pitch, 11, 7);
	ALLOCATE(203, hipMallocAsync, &memory, 203, stream);
	FREE(hipFree, nullptr);
	FREE(hipFreeAsync, nullptr, stream);
	SYNC(hipDeviceSynchronize);
	SYNC(hipEventSynchronize, nullptr);
	SYNC_STREAM(hipStreamSynchronize, stream);
}

int main()
{
	gate("ready");
	launch();
	copy();
	allocate_and_wait();
	gate("done");
}
