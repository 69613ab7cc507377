/* Compiles only if stepscope's declarations of NVML agree with NVIDIA's nvml.h. */
#include <nvml.h>
#include <stddef.h>

#include "source/gpu/nvml_abi.h"

#define SAME_VALUE(ours, value, theirs) _Static_assert((value) == (long long)(theirs), #theirs);
NV_CONSTANTS(SAME_VALUE)
NV_THROTTLE_REASONS(SAME_VALUE)

#undef NV_TYPE
#define NV_TYPE(ours, theirs) theirs
#define SAME_SIGNATURE(name, symbol, parameters)                                                  \
	_Static_assert(__builtin_types_compatible_p(__typeof__(symbol), nvmlReturn_t parameters), \
		       #symbol);
NV_FUNCTIONS(SAME_SIGNATURE)

#define SIZE(ours, theirs) _Static_assert(sizeof(struct ours) == sizeof(theirs), #theirs)
#define MEMBER(ours, member, theirs, their_member)                                        \
	_Static_assert(offsetof(struct ours, member) == offsetof(theirs, their_member) && \
			       sizeof((struct ours){ 0 }.member) ==                       \
				       sizeof((theirs){ 0 }.their_member),                \
		       #theirs "." #their_member)

SIZE(nv_pci, nvmlPciInfo_t);
MEMBER(nv_pci, domain, nvmlPciInfo_t, domain);
MEMBER(nv_pci, bus, nvmlPciInfo_t, bus);
MEMBER(nv_pci, device, nvmlPciInfo_t, device);
SIZE(nv_utilization, nvmlUtilization_t);
MEMBER(nv_utilization, gpu, nvmlUtilization_t, gpu);
MEMBER(nv_utilization, memory, nvmlUtilization_t, memory);
SIZE(nv_memory, nvmlMemory_v2_t);
MEMBER(nv_memory, version, nvmlMemory_v2_t, version);
MEMBER(nv_memory, total, nvmlMemory_v2_t, total);
MEMBER(nv_memory, reserved, nvmlMemory_v2_t, reserved);
MEMBER(nv_memory, free, nvmlMemory_v2_t, free);
MEMBER(nv_memory, used, nvmlMemory_v2_t, used);
SIZE(nv_field, nvmlFieldValue_t);
MEMBER(nv_field, id, nvmlFieldValue_t, fieldId);
MEMBER(nv_field, scope, nvmlFieldValue_t, scopeId);
MEMBER(nv_field, type, nvmlFieldValue_t, valueType);
MEMBER(nv_field, status, nvmlFieldValue_t, nvmlReturn);
MEMBER(nv_field, value, nvmlFieldValue_t, value.ullVal);
SIZE(nv_process, nvmlProcessInfo_t);
MEMBER(nv_process, pid, nvmlProcessInfo_t, pid);
MEMBER(nv_process, memory, nvmlProcessInfo_t, usedGpuMemory);
SIZE(nv_use, nvmlProcessUtilizationSample_t);
MEMBER(nv_use, pid, nvmlProcessUtilizationSample_t, pid);
MEMBER(nv_use, sm, nvmlProcessUtilizationSample_t, smUtil);
MEMBER(nv_use, memory, nvmlProcessUtilizationSample_t, memUtil);
SIZE(nv_event, nvmlEventData_t);
MEMBER(nv_event, type, nvmlEventData_t, eventType);
MEMBER(nv_event, data, nvmlEventData_t, eventData);
SIZE(nv_gpm_support, nvmlGpmSupport_t);
MEMBER(nv_gpm_support, version, nvmlGpmSupport_t, version);
MEMBER(nv_gpm_support, is_supported, nvmlGpmSupport_t, isSupportedDevice);
SIZE(nv_gpm_metric, nvmlGpmMetric_t);
MEMBER(nv_gpm_metric, id, nvmlGpmMetric_t, metricId);
MEMBER(nv_gpm_metric, status, nvmlGpmMetric_t, nvmlReturn);
MEMBER(nv_gpm_metric, value, nvmlGpmMetric_t, value);
_Static_assert(sizeof(struct nv_gpm_metrics) >= sizeof(nvmlGpmMetricsGet_t), "room for all");
MEMBER(nv_gpm_metrics, version, nvmlGpmMetricsGet_t, version);
MEMBER(nv_gpm_metrics, count, nvmlGpmMetricsGet_t, numMetrics);
MEMBER(nv_gpm_metrics, first, nvmlGpmMetricsGet_t, sample1);
MEMBER(nv_gpm_metrics, second, nvmlGpmMetricsGet_t, sample2);
MEMBER(nv_gpm_metrics, metrics[0], nvmlGpmMetricsGet_t, metrics[0]);
