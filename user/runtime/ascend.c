/* Huawei's Ascend runtime (ACL, libascendcl). */
#include "runtime/device.h"

/* clang-format off */

#define KERNEL_AND_BLOCKS KERNEL(1), SLOT(SLOT_GRID) = ARGUMENT(2, 4)

static const struct runtime_function functions[] = {
	FUNCTION("aclrtLaunchKernel", LAUNCH, KERNEL_AND_BLOCKS, STREAM(5)),
	FUNCTION("aclrtLaunchKernelV2", LAUNCH, KERNEL_AND_BLOCKS, STREAM(6)),
	FUNCTION("aclrtLaunchKernelWithConfig", LAUNCH, KERNEL_AND_BLOCKS, STREAM(3)),
	FUNCTION("aclrtLaunchKernelWithHostArgs", LAUNCH, KERNEL_AND_BLOCKS, STREAM(3)),
	FUNCTION("aclmdlRIExecuteAsync", GRAPH_LAUNCH, STREAM(2)),

	FUNCTION("aclrtBinaryGetFunction", BY_NAME(3, 2)),
	/* It gives no name, but may give out a handle that had one. */
	FUNCTION("aclrtBinaryGetFunctionByEntry", GIVES_HANDLE(3), .returned = device_kernel_named),

	FUNCTION("aclrtMemcpy", COPY, BYTES(4), KIND(5)),
	FUNCTION("aclrtMemcpy2d", COPY, AREA(5), KIND(7)),
	FUNCTION("aclrtMemcpyAsync", ASYNC_COPY, BYTES(4), KIND(5), STREAM(6)),
	FUNCTION("aclrtMemcpyAsyncWithCondition", ASYNC_COPY, BYTES(4), KIND(5), STREAM(6)),
	FUNCTION("aclrtMemcpy2dAsync", ASYNC_COPY, AREA(5), KIND(7), STREAM(8)),

	FUNCTION("aclrtMalloc", ALLOCATE, BYTES(2)),
	FUNCTION("aclrtMallocAlign32", ALLOCATE, BYTES(2)),
	FUNCTION("aclrtMallocCached", ALLOCATE, BYTES(2)),
	FUNCTION("aclrtMallocWithCfg", ALLOCATE, BYTES(2)),
	FUNCTION("aclrtMallocPhysical", ALLOCATE, BYTES(2)),
	FUNCTION("aclrtFree", FREE),
	FUNCTION("aclrtFreeWithDevSync", FREE),
	FUNCTION("aclrtFreePhysical", FREE),

	FUNCTION("aclrtSynchronizeDevice", SYNC),
	FUNCTION("aclrtSynchronizeDeviceWithTimeout", SYNC),
	FUNCTION("aclrtSynchronizeEvent", SYNC),
	FUNCTION("aclrtSynchronizeEventWithTimeout", SYNC),
	FUNCTION("aclrtSynchronizeStream", SYNC, STREAM(1)),
	FUNCTION("aclrtSynchronizeStreamWithTimeout", SYNC, STREAM(1)),
};

/* clang-format on */

const struct runtime runtime_ascend = { .name = "ascend", FUNCTIONS(functions) };
