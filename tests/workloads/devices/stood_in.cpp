/* Plays a case on the stand-ins. usage: stood_in names|steps|stuck|ascend|markers */
#include "stand_ins.h"
#include "stopwatch.h"

#define STEPS 5

static void *const stream = (void *)0x5000;
static const dim3 grid = { GRID }, block = { BLOCK };
static void *early_kernel;

PROBED void scale(float *)
{
}

/* As nvcc 13 writes it for a kernel early(int). */
PROBED void __device_stub__Z5earlyi(int)
{
	LAUNCH("early(int)", cudaLaunchKernel, early_kernel, grid, block, nullptr, 0, stream);
}

static void names()
{
	static const char stripped_stub = 0;
	void *function, *kernel;

	cuModuleGetFunction(&function, nullptr, "_ZN2ns4gemmIdEEvPT_");
	LAUNCH("ns::gemm<double>(double*)", cuLaunchKernel, function, GRID, BLOCK, 0, stream,
	       nullptr, nullptr);
	cuLibraryGetKernel(&kernel, nullptr, "triton_add");
	REQUIRE(cuLibraryGetKernel(&kernel, nullptr, "") != 0);
	cuKernelGetFunction(&function, kernel);
	for (void *handle : { kernel, function })
		LAUNCH("triton_add", cuLaunchKernel, handle, GRID, BLOCK, 0, stream, nullptr,
		       nullptr);

	__cudaRegisterFunction(nullptr, &stripped_stub, nullptr, "_Z6hiddenPi");
	__cudaGetKernel(&kernel, &stripped_stub);
	LAUNCH("hidden(int*)", cudaLaunchKernel, kernel, grid, block, nullptr, 0, stream);
	__cudaGetKernel(&kernel, (void *)scale);
	LAUNCH("scale(float*)", cudaLaunchKernel, kernel, grid, block, nullptr, 0, stream);
	__device_stub__Z5earlyi(0);
	LAUNCH(nullptr, cudaLaunchKernel, early_kernel, grid, block, nullptr, 0, stream);
}

/* Deeper in the stack than the runtime's calls, as a library's calls of the driver are. */
PROBED static void bypass_runtime()
{
	LAUNCH(nullptr, cuLaunchKernel, nullptr, GRID, BLOCK, 0, stream, nullptr, nullptr);
	COPY_ON_STREAM(TO_DEVICE, 7, cuMemcpyHtoDAsync_v2, nullptr, nullptr, 7, stream);
}

PROBED void train(int launches)
{
	void *memory;

	ALLOCATE(300, cudaMalloc, &memory, 300);
	COPY_ON_STREAM(TO_DEVICE, 100, cudaMemcpyAsync, nullptr, nullptr, 100, 1, stream);
	for (int i = 0; i < launches; i++)
		LAUNCH("scale(float*)", cudaLaunchKernel, (void *)scale, grid, block, nullptr, 0,
		       stream);
	bypass_runtime();
	sleep_us(WAIT_US);

	uint64_t begun_ns = clock_ns(CLOCK_MONOTONIC);

	SYNC_STREAM(cudaStreamSynchronize, stream);
	COPY(TO_HOST, 200, cudaMemcpy, nullptr, nullptr, 200, 2);
	printf("{\"launches\":%d,\"wait_ns\":[%d,%lu]}\n", launches + 1, 2000 * WAIT_US,
	       clock_ns(CLOCK_MONOTONIC) - begun_ns);
}

static void ascend()
{
	const std::string launch = text("name", "add_custom") + "\"grid\":[8,1,1]," + on(stream);
	void *function, *memory;

	aclrtBinaryGetFunction(nullptr, "add_custom", &function);
	CALL("launch", launch, aclrtLaunchKernel, function, 8, nullptr, 24, stream);
	CALL("launch", launch, aclrtLaunchKernelV2, function, 8, nullptr, 24, nullptr, stream);
	CALL("launch", launch, aclrtLaunchKernelWithConfig, function, 8, stream, nullptr, nullptr,
	     nullptr);
	LAUNCH_GRAPH(aclmdlRIExecuteAsync, nullptr, stream);
	COPY(TO_DEVICE, 100, aclrtMemcpy, nullptr, 4096, nullptr, 100, 1);
	COPY_ON_STREAM(TO_HOST, 101, aclrtMemcpyAsync, nullptr, 4096, nullptr, 101, 2, stream);
	ALLOCATE(200, aclrtMalloc, &memory, 200, 0);
	FREE(aclrtFree, memory);
	SYNC_STREAM(aclrtSynchronizeStreamWithTimeout, stream, -1);
}

static void markers()
{
	void *domain = mstxDomainCreateA("comm");
	stopwatch one, two;
	uint64_t first, second;

	MARK("m-mark", nullptr, mstxMarkA, "m-mark", stream);
	MARK("m-sent", "comm", mstxDomainMarkA, domain, "m-sent", stream);
	BEGIN(one, first = mstxRangeStartA("m-load", stream));
	BEGIN(two, second = mstxDomainRangeStartA(domain, "m-reduce", stream));
	END(one, "m-load", nullptr, mstxRangeEnd(first));
	END(two, "m-reduce", "comm", mstxDomainRangeEnd(domain, second));

	MARK("r-mark", nullptr, roctxMarkA, "r-mark");
	BEGIN(one, roctxRangePushA("r-pushed"));
	BEGIN(two, first = roctxRangeStartA("r-started"));
	END(one, "r-pushed", nullptr, roctxRangePop());
	END(two, "r-started", nullptr, roctxRangeStop(first));
}

int main(int count, char **arguments)
{
	REQUIRE(count == 2);

	const std::string name = arguments[1];

	__cudaGetKernel(&early_kernel, nullptr);
	gate("ready");
	if (name == "names")
		names();
	for (int step = 0; name == "steps" && step < STEPS; step++)
		train(step + 1);
	if (name == "stuck")
		cudaStreamSynchronize(STUCK_STREAM);
	if (name == "ascend")
		ascend();
	if (name == "markers")
		markers();
	gate("done");
}
