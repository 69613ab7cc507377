/* Calls the CUDA driver's functions. Each fails, since the driver is never initialised. */
#include <cuda.h>
#include <unistd.h>

#include "expect.h"

/* The driver follows any other handle. */
static const CUstream stream = CU_STREAM_LEGACY;
static char host[4096];

static void launch()
{
	CUlaunchConfig config = { GRID, BLOCK, 9, stream, nullptr, 0 };

	LAUNCH(nullptr, cuLaunchKernel, nullptr, GRID, BLOCK, 9, stream, nullptr, nullptr);
	LAUNCH(nullptr, cuLaunchCooperativeKernel, nullptr, GRID, BLOCK, 9, stream, nullptr);
	LAUNCH(nullptr, cuLaunchKernelEx, &config, nullptr, nullptr, nullptr);
	LAUNCH_GRAPH(cuGraphLaunch, nullptr, stream);
}

static void copy()
{
	COPY(nullptr, 100, cuMemcpy, 8, 16, 100);
	COPY(TO_DEVICE, 101, cuMemcpyHtoD, 8, host, 101);
	COPY(TO_HOST, 102, cuMemcpyDtoH, host, 8, 102);
	COPY(WITHIN, 103, cuMemcpyDtoD, 8, 16, 103);
	COPY(WITHIN, 104, cuMemcpyPeer, 8, nullptr, 16, nullptr, 104);
	COPY_ON_STREAM(nullptr, 110, cuMemcpyAsync, 8, 16, 110, stream);
	COPY_ON_STREAM(TO_DEVICE, 111, cuMemcpyHtoDAsync, 8, host, 111, stream);
	COPY_ON_STREAM(TO_HOST, 112, cuMemcpyDtoHAsync, host, 8, 112, stream);
	COPY_ON_STREAM(WITHIN, 113, cuMemcpyDtoDAsync, 8, 16, 113, stream);
	COPY_ON_STREAM(WITHIN, 114, cuMemcpyPeerAsync, 8, nullptr, 16, nullptr, 114, stream);
}

template <class T> static T shape(CUmemorytype from, CUmemorytype to)
{
	T description = {};

	description.srcMemoryType = from;
	description.dstMemoryType = to;
	description.WidthInBytes = 11;
	description.Height = 7;
	return description;
}

static void copy_shapes()
{
	auto area = shape<CUDA_MEMCPY2D>(CU_MEMORYTYPE_HOST, CU_MEMORYTYPE_ARRAY);
	auto volume = shape<CUDA_MEMCPY3D>(CU_MEMORYTYPE_DEVICE, CU_MEMORYTYPE_HOST);
	auto peers = shape<CUDA_MEMCPY3D_PEER>(CU_MEMORYTYPE_DEVICE, CU_MEMORYTYPE_DEVICE);

	volume.Depth = peers.Depth = 3;
	COPY(TO_DEVICE, 77, cuMemcpy2D, &area);
	COPY(TO_DEVICE, 77, cuMemcpy2DUnaligned, &area);
	area.srcMemoryType = CU_MEMORYTYPE_UNIFIED;
	COPY_ON_STREAM(nullptr, 77, cuMemcpy2DAsync, &area, stream);
	COPY(TO_HOST, 231, cuMemcpy3D, &volume);
	COPY_ON_STREAM(TO_HOST, 231, cuMemcpy3DAsync, &volume, stream);
	COPY(WITHIN, 231, cuMemcpy3DPeer, &peers);
	COPY_ON_STREAM(WITHIN, 231, cuMemcpy3DPeerAsync, &peers, stream);
}

static void allocate_and_wait()
{
	CUmemGenericAllocationHandle handle;
	CUmemAllocationProp properties = {};
	CUdeviceptr memory;
	size_t pitch;

	ALLOCATE(200, cuMemAlloc, &memory, 200);
	ALLOCATE(201, cuMemAllocManaged, &memory, 201, CU_MEM_ATTACH_GLOBAL);
	ALLOCATE(77, cuMemAllocPitch, &memory, &pitch, 11, 7, 4);
	ALLOCATE(202, cuMemAllocAsync, &memory, 202, stream);
	ALLOCATE(203, cuMemAllocFromPoolAsync, &memory, 203, nullptr, stream);
	ALLOCATE(204, cuMemCreate, &handle, 204, &properties, 0);
	FREE(cuMemFree, 8);
	FREE(cuMemFreeAsync, 8, stream);
	FREE(cuMemRelease, 8);
	SYNC(cuCtxSynchronize);
	SYNC(cuEventSynchronize, nullptr);
	SYNC_STREAM(cuStreamSynchronize, stream);
}

int main()
{
	/* As root, the driver may create device files. */
	REQUIRE(geteuid() != 0);
	gate("ready");
	launch();
	copy();
	copy_shapes();
	allocate_and_wait();
	gate("done");
}
