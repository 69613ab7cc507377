/* The stand-ins' library. Its CUDA runtime calls its driver, as the real one does on a device. */
#include "stand_ins.h"

#include "../workload.h"

static uint64_t handles = 0x1000;

static int give_handle(void **handle)
{
	*handle = (void *)++handles;
	return 0;
}

static int wait_for(void *stream)
{
	if (stream == STUCK_STREAM)
		gate("stuck");
	sleep_us(WAIT_US);
	return 0;
}

/* clang-format off */
int cuModuleGetFunction(void **function, void *, const char *) { return give_handle(function); }
int cuLibraryGetKernel(void **kernel, void *, const char *name) { return *name ? give_handle(kernel) : 500; }
int cuKernelGetFunction(void **function, void *) { return give_handle(function); }
int cuLaunchKernel(void *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void *, void **, void **) { return 0; }
int cuMemcpyDtoH_v2(void *, void *, size_t) { return wait_for(nullptr); }
int cuMemcpyHtoDAsync_v2(void *, void *, size_t, void *) { return 0; }
int cuMemAlloc_v2(void **memory, size_t) { return give_handle(memory); }
int cuStreamSynchronize(void *stream) { return wait_for(stream); }

void __cudaRegisterFunction(void **, const void *, const char *, const char *) {}
int __cudaGetKernel(void **kernel, const void *) { return give_handle(kernel); }
int cudaLaunchKernel(const void *, dim3 grid, dim3 block, void **arguments, size_t shared, void *stream)
{
	return cuLaunchKernel(nullptr, grid.x, grid.y, grid.z, block.x, block.y, block.z, shared, stream, arguments, nullptr);
}
int cudaMemcpy(void *to, void *from, size_t bytes, int) { return cuMemcpyDtoH_v2(to, from, bytes); }
int cudaMemcpyAsync(void *to, void *from, size_t bytes, int, void *stream) { return cuMemcpyHtoDAsync_v2(to, from, bytes, stream); }
int cudaMalloc(void **memory, size_t bytes) { return cuMemAlloc_v2(memory, bytes); }
int cudaStreamSynchronize(void *stream) { return cuStreamSynchronize(stream); }

int aclrtBinaryGetFunction(void *, const char *, void **function) { return give_handle(function); }
int aclrtLaunchKernel(void *, uint32_t, void *, size_t, void *) { return 0; }
int aclrtLaunchKernelV2(void *, uint32_t, void *, size_t, void *, void *) { return 0; }
int aclrtLaunchKernelWithConfig(void *, uint32_t, void *, void *, void *, void *) { return 0; }
int aclmdlRIExecuteAsync(void *, void *) { return 0; }
int aclrtMemcpy(void *, size_t, void *, size_t, int) { return 0; }
int aclrtMemcpyAsync(void *, size_t, void *, size_t, int, void *) { return 0; }
int aclrtMalloc(void **memory, size_t, int) { return give_handle(memory); }
int aclrtFree(void *) { return 0; }
int aclrtSynchronizeStreamWithTimeout(void *stream, int32_t) { return wait_for(stream); }

void *mstxDomainCreateA(const char *) { return (void *)++handles; }
void mstxMarkA(const char *, void *) {}
void mstxDomainMarkA(void *, const char *, void *) {}
uint64_t mstxRangeStartA(const char *, void *) { return ++handles; }
uint64_t mstxDomainRangeStartA(void *, const char *, void *) { return ++handles; }
void mstxRangeEnd(uint64_t) {}
void mstxDomainRangeEnd(void *, uint64_t) {}

void roctxMarkA(const char *) {}
int roctxRangePushA(const char *) { return 0; }
int roctxRangePop(void) { return 0; }
uint64_t roctxRangeStartA(const char *) { return ++handles; }
void roctxRangeStop(uint64_t) {}
/* clang-format on */
