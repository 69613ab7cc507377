/* Stand-ins for the parts of CUDA that need a device, and for Ascend, mstx and roctx. */
#pragma once

#include <cstddef>
#include <cstdint>

struct dim3 {
	unsigned int x, y, z;
};

/* The time for which a stand-in that waits for its device sleeps. */
#define WAIT_US 2000
/* Waiting for this one stops at the gate "stuck". */
#define STUCK_STREAM ((void *)0xdead)

extern "C" {
int cuModuleGetFunction(void **function, void *module, const char *name);
int cuLibraryGetKernel(void **kernel, void *library, const char *name);
int cuKernelGetFunction(void **function, void *kernel);
int cuLaunchKernel(void *function, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
		   unsigned shared, void *stream, void **arguments, void **extra);
int cuMemcpyDtoH_v2(void *to, void *from, size_t bytes);
int cuMemcpyHtoDAsync_v2(void *to, void *from, size_t bytes, void *stream);
int cuMemAlloc_v2(void **memory, size_t bytes);
int cuStreamSynchronize(void *stream);

void __cudaRegisterFunction(void **binary, const void *stub, const char *function,
			    const char *name);
int __cudaGetKernel(void **kernel, const void *stub);
int cudaLaunchKernel(const void *kernel, dim3 grid, dim3 block, void **arguments, size_t shared,
		     void *stream);
int cudaMemcpy(void *to, void *from, size_t bytes, int kind);
int cudaMemcpyAsync(void *to, void *from, size_t bytes, int kind, void *stream);
int cudaMalloc(void **memory, size_t bytes);
int cudaStreamSynchronize(void *stream);

int aclrtBinaryGetFunction(void *binary, const char *name, void **function);
int aclrtLaunchKernel(void *function, uint32_t blocks, void *arguments, size_t size, void *stream);
int aclrtLaunchKernelV2(void *function, uint32_t blocks, void *arguments, size_t size, void *config,
			void *stream);
int aclrtLaunchKernelWithConfig(void *function, uint32_t blocks, void *stream, void *config,
				void *arguments, void *reserved);
int aclmdlRIExecuteAsync(void *model, void *stream);
int aclrtMemcpy(void *to, size_t room, void *from, size_t bytes, int kind);
int aclrtMemcpyAsync(void *to, size_t room, void *from, size_t bytes, int kind, void *stream);
int aclrtMalloc(void **memory, size_t bytes, int policy);
int aclrtFree(void *memory);
int aclrtSynchronizeStreamWithTimeout(void *stream, int32_t timeout);

void *mstxDomainCreateA(const char *name);
void mstxMarkA(const char *message, void *stream);
void mstxDomainMarkA(void *domain, const char *message, void *stream);
uint64_t mstxRangeStartA(const char *message, void *stream);
uint64_t mstxDomainRangeStartA(void *domain, const char *message, void *stream);
void mstxRangeEnd(uint64_t id);
void mstxDomainRangeEnd(void *domain, uint64_t id);

void roctxMarkA(const char *message);
int roctxRangePushA(const char *message);
int roctxRangePop(void);
uint64_t roctxRangeStartA(const char *message);
void roctxRangeStop(uint64_t id);
}
