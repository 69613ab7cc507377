/* Compiles only if user/inject/cupti/abi.h agrees with NVIDIA's headers, in each record version. */
#include "inject/cupti/abi.h"

#include <cupti_activity.h>
#include <cupti_version.h>
#include <stddef.h>

#define SAME(ours, theirs) static_assert((long)(ours) == (long)(theirs), #ours " is " #theirs)

#define MEMBER(ours, theirs, member)                                   \
	SAME(offsetof(struct ours, member), offsetof(theirs, member)); \
	SAME(sizeof(((struct ours *)0)->member), sizeof(((theirs *)0)->member))

#define TIMED(ours, theirs)          \
	MEMBER(ours, theirs, kind);  \
	MEMBER(ours, theirs, start); \
	MEMBER(ours, theirs, end);   \
	MEMBER(ours, theirs, correlationId)

#define WORK(ours, theirs, own_member)     \
	TIMED(ours, theirs);               \
	MEMBER(ours, theirs, deviceId);    \
	MEMBER(ours, theirs, streamId);    \
	MEMBER(ours, theirs, graphNodeId); \
	MEMBER(ours, theirs, own_member)

#define COPY(ours, theirs)         \
	WORK(ours, theirs, bytes); \
	MEMBER(ours, theirs, copyKind)

WORK(cupti_kernel, CUpti_ActivityKernel5, name);
WORK(cupti_kernel, CUpti_ActivityKernel6, name);
WORK(cupti_kernel, CUpti_ActivityKernel7, name);
WORK(cupti_kernel, CUpti_ActivityKernel8, name);
WORK(cupti_kernel, CUpti_ActivityKernel9, name);
WORK(cupti_kernel, CUpti_ActivityKernel10, name);
WORK(cupti_kernel, CUpti_ActivityKernel11, name);
COPY(cupti_copy, CUpti_ActivityMemcpy3);
COPY(cupti_copy, CUpti_ActivityMemcpy4);
COPY(cupti_copy, CUpti_ActivityMemcpy5);
COPY(cupti_copy, CUpti_ActivityMemcpy6);
COPY(cupti_peer_copy, CUpti_ActivityMemcpyPtoP2);
COPY(cupti_peer_copy, CUpti_ActivityMemcpyPtoP3);
COPY(cupti_peer_copy, CUpti_ActivityMemcpyPtoP4);
WORK(cupti_fill, CUpti_ActivityMemset2, bytes);
WORK(cupti_fill, CUpti_ActivityMemset3, bytes);
WORK(cupti_fill, CUpti_ActivityMemset4, bytes);
TIMED(cupti_call, CUpti_ActivityAPI);
MEMBER(cupti_call, CUpti_ActivityAPI, threadId);

SAME(CUPTI_NEWEST_VERSION / 100, CUPTI_API_VERSION / 100);
SAME(CUPTI_OK, CUPTI_SUCCESS);
SAME(CUPTI_NO_MORE_RECORDS, CUPTI_ERROR_MAX_LIMIT_REACHED);
SAME(CUPTI_NOT_INITIALIZED, CUPTI_ERROR_NOT_INITIALIZED);
SAME(CUPTI_HAS_SUBSCRIBER, CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED);
SAME(CUPTI_KIND_COPY, CUPTI_ACTIVITY_KIND_MEMCPY);
SAME(CUPTI_KIND_FILL, CUPTI_ACTIVITY_KIND_MEMSET);
SAME(CUPTI_KIND_DRIVER_CALL, CUPTI_ACTIVITY_KIND_DRIVER);
SAME(CUPTI_KIND_RUNTIME_CALL, CUPTI_ACTIVITY_KIND_RUNTIME);
SAME(CUPTI_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
SAME(CUPTI_KIND_PEER_COPY, CUPTI_ACTIVITY_KIND_MEMCPY2);
SAME(CUPTI_HOST_TO_DEVICE, CUPTI_ACTIVITY_MEMCPY_KIND_HTOD);
SAME(CUPTI_DEVICE_TO_HOST, CUPTI_ACTIVITY_MEMCPY_KIND_DTOH);
SAME(CUPTI_HOST_TO_ARRAY, CUPTI_ACTIVITY_MEMCPY_KIND_HTOA);
SAME(CUPTI_ARRAY_TO_HOST, CUPTI_ACTIVITY_MEMCPY_KIND_ATOH);
SAME(CUPTI_ARRAY_TO_ARRAY, CUPTI_ACTIVITY_MEMCPY_KIND_ATOA);
SAME(CUPTI_ARRAY_TO_DEVICE, CUPTI_ACTIVITY_MEMCPY_KIND_ATOD);
SAME(CUPTI_DEVICE_TO_ARRAY, CUPTI_ACTIVITY_MEMCPY_KIND_DTOA);
SAME(CUPTI_DEVICE_TO_DEVICE, CUPTI_ACTIVITY_MEMCPY_KIND_DTOD);
SAME(CUPTI_HOST_TO_HOST, CUPTI_ACTIVITY_MEMCPY_KIND_HTOH);
SAME(CUPTI_PEER_TO_PEER, CUPTI_ACTIVITY_MEMCPY_KIND_PTOP);
SAME(CUPTI_FLUSH_FORCED, CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
SAME(CUPTI_SYSTEM_THREAD_IDS, CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM);
