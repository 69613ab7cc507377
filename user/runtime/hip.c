/* AMD's HIP runtime (libamdhip64). */
#include "runtime/device.h"

#define WRAPPER_LAYER (-1)

static void launch_in_threads(struct subject *subject, const struct arguments *arguments,
			      struct call *call)
{
	device_launch(subject, arguments, call);
	device_threads_to_blocks(call, &arguments->values[SLOT_GRID]);
}

/* clang-format off */

#define SPT(name, ...) WITH_VARIANT(name, "_spt", __VA_ARGS__)

/* Clang's handle of a kernel is a constant that points to the host stub. */
#define POINTS_TO_STUB SLOT(SLOT_STUB) = AT_ARGUMENT(1, 0, 8)

/* Some versions pass these on to another function. Only timing tells whether this one does. */
#define WRAPPED_ASYNC_COPY .role = CALL_COPY, .timing = CALL_TIMED, .decode = device_transfer, WRAPS
#define WRAPS .layer = WRAPPER_LAYER

#define LAUNCH_IN_THREADS(name, mangled) { .symbol = "=" mangled, .api = (name), \
	.role = CALL_LAUNCH, ENQUEUES, .decode = launch_in_threads, HANDLE_AND_SHAPE }
#define PARAMETERS "P18ihipModuleSymbol_tjjjjjjmP12ihipStream_tPPvS4_P11ihipEvent_tS6_"

static const struct runtime_function functions[] = {
	SPT("hipLaunchKernel", LAUNCH, STUB_AND_SHAPE, POINTS_TO_STUB),
	SPT("hipLaunchCooperativeKernel", LAUNCH, STUB_AND_SHAPE, POINTS_TO_STUB),
	FUNCTION("hipExtLaunchKernel", LAUNCH, STUB_AND_SHAPE, POINTS_TO_STUB),
	FUNCTION("hipModuleLaunchKernel", LAUNCH, HANDLE_AND_SHAPE),
	FUNCTION("hipModuleLaunchCooperativeKernel", LAUNCH, HANDLE_AND_SHAPE),
	LAUNCH_IN_THREADS("hipExtModuleLaunchKernel", "hipExtModuleLaunchKernel"),
	LAUNCH_IN_THREADS("hipExtModuleLaunchKernel", "_Z24hipExtModuleLaunchKernel" PARAMETERS "j"),
	LAUNCH_IN_THREADS("hipHccModuleLaunchKernel", "_Z24hipHccModuleLaunchKernel" PARAMETERS),
	/* No layout of their configuration has been checked. */
	FUNCTION("hipLaunchKernelExC", LAUNCH, KERNEL(2)),
	FUNCTION("hipDrvLaunchKernelEx", LAUNCH, KERNEL(2)),
	SPT("hipGraphLaunch", GRAPH_LAUNCH, STREAM(2)),

	FUNCTION("__hipRegisterFunction", REGISTERS_KERNEL),
	FUNCTION("hipModuleGetFunction", BY_NAME(1, 3)),
	FUNCTION("hipGetFuncBySymbol", BY_HANDLE(1, 2)),

	SPT("hipMemcpy", COPY, BYTES(3), KIND(4)),
	FUNCTION("hipMemcpyWithStream", COPY, BYTES(3), KIND(4), STREAM(5)),
	FUNCTION("hipMemcpyHtoD", COPY, BYTES(3), .op = HOST_TO_DEVICE),
	FUNCTION("hipMemcpyDtoH", COPY, BYTES(3), .op = DEVICE_TO_HOST),
	FUNCTION("hipMemcpyDtoD", COPY, BYTES(3), .op = DEVICE_TO_DEVICE),
	FUNCTION("hipMemcpyPeer", COPY, WRAPS, BYTES(5), .op = DEVICE_TO_DEVICE),
	SPT("hipMemcpyToSymbol", COPY, BYTES(3), KIND(5)),
	SPT("hipMemcpyFromSymbol", COPY, BYTES(3), KIND(5)),
	SPT("hipMemcpy2D", COPY, AREA(5), KIND(7)),
	SPT("hipMemcpy3D", COPY, PARAMETERS_3D),

	SPT("hipMemcpyAsync", ASYNC_COPY, BYTES(3), KIND(4), STREAM(5)),
	FUNCTION("hipMemcpyHtoDAsync", ASYNC_COPY, BYTES(3), STREAM(4), .op = HOST_TO_DEVICE),
	FUNCTION("hipMemcpyDtoHAsync", ASYNC_COPY, BYTES(3), STREAM(4), .op = DEVICE_TO_HOST),
	FUNCTION("hipMemcpyDtoDAsync", ASYNC_COPY, BYTES(3), STREAM(4), .op = DEVICE_TO_DEVICE),
	FUNCTION("hipMemcpyPeerAsync", WRAPPED_ASYNC_COPY, BYTES(5), STREAM(6), .op = DEVICE_TO_DEVICE),
	SPT("hipMemcpyToSymbolAsync", WRAPPED_ASYNC_COPY, BYTES(3), KIND(5), STREAM(6)),
	SPT("hipMemcpyFromSymbolAsync", WRAPPED_ASYNC_COPY, BYTES(3), KIND(5), STREAM(6)),
	SPT("hipMemcpy2DAsync", ASYNC_COPY, AREA(5), KIND(7), STREAM(8)),
	SPT("hipMemcpy3DAsync", ASYNC_COPY, PARAMETERS_3D, STREAM(2)),

	FUNCTION("hipMalloc", ALLOCATE, BYTES(2)),
	FUNCTION("hipExtMallocWithFlags", ALLOCATE, BYTES(2)),
	FUNCTION("hipMallocManaged", ALLOCATE, BYTES(2)),
	FUNCTION("hipMallocPitch", ALLOCATE, AREA(3)),
	FUNCTION("hipMemCreate", ALLOCATE, BYTES(2)),
	FUNCTION("hipMallocAsync", ASYNC_ALLOCATE, BYTES(2), STREAM(3)),
	FUNCTION("hipMallocFromPoolAsync", ASYNC_ALLOCATE, BYTES(2), STREAM(4)),
	FUNCTION("hipFree", FREE),
	FUNCTION("hipMemRelease", FREE),
	FUNCTION("hipFreeAsync", ASYNC_FREE, STREAM(2)),

	FUNCTION("hipDeviceSynchronize", SYNC),
	FUNCTION("hipEventSynchronize", SYNC),
	SPT("hipStreamSynchronize", SYNC, STREAM(1)),
};

/* clang-format on */

const struct runtime runtime_hip = { .name = "hip", FUNCTIONS(functions) };
