/* Calls the CUDA runtime's functions. Without a device each fails, after its probe has seen it. */
#include <cuda_runtime.h>

#include "expect.h"

#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
#define DEFAULT_STREAM cudaStreamPerThread
#else
#define DEFAULT_STREAM nullptr
#endif

namespace model
{
template <class T> PROBED void scale(T *, int)
{
}
} // namespace model

static const cudaStream_t stream = (cudaStream_t)0x5000;
static const char *const NAME = "model::scale<float>(float*,int)";
static const auto IN = cudaMemcpyHostToDevice, OUT = cudaMemcpyDeviceToHost;
static char from[4096], to[4096];

static void launch()
{
	const void *stub = (const void *)model::scale<float>;
	cudaLaunchConfig_t config = { dim3(GRID), dim3(BLOCK), 9, stream, nullptr, 0 };

	LAUNCH(NAME, cudaLaunchKernel, stub, dim3(GRID), dim3(BLOCK), nullptr, 9, stream);
	/* This is the header's template of the same name, which calls the function. */
	LAUNCH(NAME, cudaLaunchKernel, model::scale<float>, dim3(GRID), dim3(BLOCK), nullptr, 9,
	       stream);
	LAUNCH(NAME, cudaLaunchCooperativeKernel, stub, dim3(GRID), dim3(BLOCK), nullptr, 9,
	       stream);
	LAUNCH(NAME, cudaLaunchKernelExC, &config, stub, nullptr);
	LAUNCH_GRAPH(cudaGraphLaunch, nullptr, stream);
}

static void copy()
{
	COPY(TO_DEVICE, 100, cudaMemcpy, to, from, 100, IN);
	COPY(TO_HOST, 5L << 30, cudaMemcpy, to, from, 5L << 30, OUT);
	COPY(WITHIN, 102, cudaMemcpy, to, from, 102, cudaMemcpyDeviceToDevice);
	COPY("host_to_host", 103, cudaMemcpy, to, from, 103, cudaMemcpyHostToHost);
	COPY(nullptr, 104, cudaMemcpy, to, from, 104, cudaMemcpyDefault);
	COPY(TO_DEVICE, 105, cudaMemcpyToSymbol, to, from, 105, 8, IN);
	COPY(TO_HOST, 106, cudaMemcpyFromSymbol, to, from, 106, 8, OUT);
	COPY(WITHIN, 107, cudaMemcpyPeer, to, 1, from, 2, 107);
	COPY_ON_STREAM(TO_DEVICE, 110, cudaMemcpyAsync, to, from, 110, IN, stream);
	COPY_ON_STREAM(TO_DEVICE, 111, cudaMemcpyToSymbolAsync, to, from, 111, 8, IN, stream);
	COPY_ON_STREAM(TO_HOST, 112, cudaMemcpyFromSymbolAsync, to, from, 112, 8, OUT, stream);
	COPY_ON_STREAM(WITHIN, 113, cudaMemcpyPeerAsync, to, 1, from, 2, 113, stream);
}

static void copy_shapes()
{
	cudaArray_t array = (cudaArray_t)0x6000;
	cudaMemcpy3DParms volume = {};
	cudaMemcpy3DPeerParms peers = {};

	COPY(TO_DEVICE, 77, cudaMemcpy2D, to, 64, from, 32, 11, 7, IN);
	COPY(TO_DEVICE, 77, cudaMemcpy2DToArray, array, 2, 3, from, 32, 11, 7, IN);
	COPY(TO_HOST, 77, cudaMemcpy2DFromArray, to, 32, array, 2, 3, 11, 7, OUT);
	COPY(WITHIN, 77, cudaMemcpy2DArrayToArray, array, 2, 3, array, 4, 5, 11, 7);
	COPY_ON_STREAM(TO_HOST, 77, cudaMemcpy2DAsync, to, 64, from, 32, 11, 7, OUT, stream);
	COPY_ON_STREAM(TO_DEVICE, 77, cudaMemcpy2DToArrayAsync, array, 2, 3, from, 32, 11, 7, IN,
		       stream);
	COPY_ON_STREAM(TO_HOST, 77, cudaMemcpy2DFromArrayAsync, to, 32, array, 2, 3, 11, 7, OUT,
		       stream);

	volume.srcPtr = peers.srcPtr = volume.dstPtr = peers.dstPtr = { from, 32, 32, 8 };
	volume.extent = peers.extent = { 11, 7, 3 };
	volume.kind = IN;
	peers.srcDevice = peers.dstDevice = 1;
	COPY(TO_DEVICE, 231, cudaMemcpy3D, &volume);
	COPY(WITHIN, 231, cudaMemcpy3DPeer, &peers);
	COPY_ON_STREAM(WITHIN, 231, cudaMemcpy3DPeerAsync, &peers, stream);
	volume.dstArray = array;
	COPY_ON_STREAM(TO_DEVICE, UNKNOWN, cudaMemcpy3DAsync, &volume, stream);
}

static void allocate_and_wait()
{
	float *numbers;
	void *memory;
	size_t pitch;

	ALLOCATE(200, cudaMalloc, &numbers, 200);
	ALLOCATE(201, cudaMallocManaged, &memory, 201);
	ALLOCATE(77, cudaMallocPitch, &memory, &pitch, 11, 7);
	ALLOCATE(202, cudaMallocAsync, &memory, 202, stream);
	ALLOCATE(203, cudaMallocFromPoolAsync, &memory, 203, nullptr, stream);
	FREE(cudaFree, to);
	FREE(cudaFreeAsync, to, stream);
	SYNC(cudaDeviceSynchronize);
	SYNC(cudaEventSynchronize, nullptr);
	SYNC_STREAM(cudaStreamSynchronize, stream);
#define SYNC_DEFAULT(...) CALL("sync", on(DEFAULT_STREAM), __VA_ARGS__)
	SYNC_DEFAULT(cudaStreamSynchronize, nullptr);
}

int main()
{
	gate("ready");
	launch();
	copy();
	copy_shapes();
	allocate_and_wait();
	gate("done");
}
