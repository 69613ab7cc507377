/*
 * A stand-in for libnvidia-ml.so.1, compiled against NVIDIA's header. GPU 0 is an H100, nvidia2;
 * GPU 1 is an A100, nvidia3. Files steer GPU N: hang.N, lost.N, crash.N, unsupported.N and mig.N by
 * being there; pid.N, ecc.N and xid.N, which is one event and is removed, by their numbers.
 */
#include <limits.h>
#include <nvml.h>
#include <signal.h>
#include <stdlib.h>

#include "controls.h"

#define GPUS 2
#define MIB (1ULL << 20)

struct nvmlDevice_st {
	unsigned int index;
	bool is_instance;
};

struct nvmlEventSet_st {
	nvmlDevice_t device;
};

struct nvmlGpmSample_st {
	double seconds;
};

static struct nvmlDevice_st gpus[GPUS] = { { 0, false }, { 1, false } };
static struct nvmlDevice_st instances[GPUS] = { { 0, true }, { 1, true } };

static nvmlReturn_t enter(nvmlDevice_t device, const char *function, bool is_optional)
{
	log_call(function, device->index);
	hang_while_told("hang", device->index);
	if (told("crash", device->index)) {
		signal(SIGSEGV, SIG_DFL); /* or a sanitizer would report it */
		raise(SIGSEGV);
	}
	if (told("lost", device->index))
		return NVML_ERROR_GPU_IS_LOST;
	return is_optional && told("unsupported", device->index) ? NVML_ERROR_NOT_SUPPORTED
								 : NVML_SUCCESS;
}

/* Does the rest only if the GPU answers. */
#define ANSWER(device, is_optional, ...)                                    \
	do {                                                                \
		nvmlReturn_t status = enter(device, __func__, is_optional); \
		if (!status) {                                              \
			__VA_ARGS__;                                        \
		}                                                           \
		return status;                                              \
	} while (0)

nvmlReturn_t nvmlInit_v2(void)
{
	return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetCount_v2(unsigned int *count)
{
	*count = GPUS;
	return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetHandleByIndex_v2(unsigned int index, nvmlDevice_t *device)
{
	ANSWER(&gpus[index], false, *device = &gpus[index]);
}

nvmlReturn_t nvmlDeviceGetMinorNumber(nvmlDevice_t device, unsigned int *minor)
{
	ANSWER(device, false, *minor = device->index + 2);
}

nvmlReturn_t nvmlDeviceGetName(nvmlDevice_t device, char *name, unsigned int size)
{
	ANSWER(device, false,
	       snprintf(name, size,
			device->index ? "NVIDIA A100-SXM4-80GB" : "NVIDIA H100 80GB HBM3"));
}

nvmlReturn_t nvmlDeviceGetUUID(nvmlDevice_t device, char *uuid, unsigned int size)
{
	ANSWER(device, false, snprintf(uuid, size, STAND_IN_UUID, device->index));
}

nvmlReturn_t nvmlDeviceGetPciInfo_v3(nvmlDevice_t device, nvmlPciInfo_t *pci)
{
	ANSWER(device, false, *pci = (nvmlPciInfo_t){ .domain = 1, .bus = 0x3a + device->index });
}

nvmlReturn_t nvmlDeviceGetTemperature(nvmlDevice_t device, nvmlTemperatureSensors_t sensor,
				      unsigned int *celsius)
{
	ANSWER(device, false, *celsius = sensor == NVML_TEMPERATURE_GPU ? 61 + device->index : 0);
}

nvmlReturn_t nvmlDeviceGetPowerUsage(nvmlDevice_t device, unsigned int *milliwatts)
{
	ANSWER(device, true, *milliwatts = 312500);
}

nvmlReturn_t nvmlDeviceGetUtilizationRates(nvmlDevice_t device, nvmlUtilization_t *use)
{
	if (told("mig", device->index))
		return NVML_ERROR_NOT_SUPPORTED;
	ANSWER(device, true, *use = (nvmlUtilization_t){ .gpu = 75, .memory = 25 });
}

nvmlReturn_t nvmlDeviceGetMemoryInfo_v2(nvmlDevice_t device, nvmlMemory_v2_t *memory)
{
	if (memory->version != nvmlMemory_v2)
		return NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
	ANSWER(device, true, memory->total = 81920 * MIB, memory->reserved = 1920 * MIB,
	       memory->used = 20000 * MIB, memory->free = 60000 * MIB);
}

nvmlReturn_t nvmlDeviceGetClockInfo(nvmlDevice_t device, nvmlClockType_t type, unsigned int *mhz)
{
	ANSWER(device, true,
	       *mhz = type == NVML_CLOCK_SM    ? (told("throttled", device->index) ? 330 : 1980)
		      : type == NVML_CLOCK_MEM ? 2619
					       : 0);
}

nvmlReturn_t nvmlDeviceGetCurrentClocksThrottleReasons(nvmlDevice_t device,
						       unsigned long long *bits)
{
	ANSWER(device, true,
	       *bits = device->index ? nvmlClocksEventReasonGpuIdle
				     : nvmlClocksEventReasonSwPowerCap |
					       nvmlClocksThrottleReasonHwThermalSlowdown);
}

nvmlReturn_t nvmlDeviceGetTotalEccErrors(nvmlDevice_t device, nvmlMemoryErrorType_t type,
					 nvmlEccCounterType_t counter, unsigned long long *count)
{
	bool counts = type == NVML_MEMORY_ERROR_TYPE_UNCORRECTED && counter == NVML_VOLATILE_ECC;

	ANSWER(device, true, *count = 1000 + (counts ? told_number("ecc", device->index) : 0));
}

nvmlReturn_t nvmlDeviceGetPcieThroughput(nvmlDevice_t device, nvmlPcieUtilCounter_t counter,
					 unsigned int *kib)
{
	ANSWER(device, true, *kib = counter == NVML_PCIE_UTIL_TX_BYTES ? 3072 : 4096);
}

/* NVLink sends 1 GiB a second, and receives 2. */
nvmlReturn_t nvmlDeviceGetFieldValues(nvmlDevice_t device, int count, nvmlFieldValue_t *values)
{
	nvmlReturn_t status = enter(device, __func__, false);

	for (nvmlFieldValue_t *each = values; !status && each < values + count; each++) {
		int gib = each->fieldId == NVML_FI_DEV_NVLINK_THROUGHPUT_DATA_TX   ? 1
			  : each->fieldId == NVML_FI_DEV_NVLINK_THROUGHPUT_DATA_RX ? 2
										   : 0;
		bool known =
			gib && each->scopeId == UINT_MAX && !told("unsupported", device->index);

		each->nvmlReturn = known ? NVML_SUCCESS : NVML_ERROR_NOT_SUPPORTED;
		each->valueType = NVML_VALUE_TYPE_UNSIGNED_LONG_LONG;
		each->value.ullVal = seconds_by(CLOCK_MONOTONIC) * gib * MIB;
	}
	return status;
}

nvmlReturn_t nvmlDeviceGetMigMode(nvmlDevice_t device, unsigned int *mode, unsigned int *pending)
{
	ANSWER(device, true, *mode = *pending = told("mig", device->index));
}

nvmlReturn_t nvmlDeviceGetMaxMigDeviceCount(nvmlDevice_t device, unsigned int *count)
{
	ANSWER(device, true, *count = 7);
}

nvmlReturn_t nvmlDeviceGetMigDeviceHandleByIndex(nvmlDevice_t device, unsigned int index,
						 nvmlDevice_t *instance)
{
	*instance = &instances[device->index];
	return index == 1 || index == 4 ? NVML_SUCCESS : NVML_ERROR_NOT_FOUND;
}

nvmlReturn_t nvmlDeviceGetComputeRunningProcesses_v3(nvmlDevice_t device, unsigned int *count,
						     nvmlProcessInfo_t *list)
{
	unsigned int pid = told_number("pid", device->index);

	if (told("mig", device->index) && !device->is_instance)
		return NVML_ERROR_NO_PERMISSION;
	ANSWER(device, true, *count = pid != 0,
	       *list = (nvmlProcessInfo_t){ .pid = pid, .usedGpuMemory = 19000 * MIB });
}

nvmlReturn_t nvmlDeviceGetGraphicsRunningProcesses_v3(nvmlDevice_t device, unsigned int *count,
						      nvmlProcessInfo_t *list)
{
	return nvmlDeviceGetComputeRunningProcesses_v3(device, count, list);
}

nvmlReturn_t nvmlDeviceGetProcessUtilization(nvmlDevice_t device,
					     nvmlProcessUtilizationSample_t *list,
					     unsigned int *count, unsigned long long since_us)
{
	if (told("mig", device->index))
		return NVML_ERROR_NOT_SUPPORTED;
	ANSWER(device, true, *count = 1,
	       *list = (nvmlProcessUtilizationSample_t){ .pid = told_number("pid", device->index),
							 .timeStamp = since_us + 1,
							 .smUtil = 50,
							 .memUtil = 25 });
}

nvmlReturn_t nvmlEventSetCreate(nvmlEventSet_t *set)
{
	*set = calloc(1, sizeof(**set));
	return NVML_SUCCESS;
}

nvmlReturn_t nvmlEventSetFree(nvmlEventSet_t set)
{
	free(set);
	return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceRegisterEvents(nvmlDevice_t device, unsigned long long types,
				      nvmlEventSet_t set)
{
	ANSWER(device, true, set->device = types & nvmlEventTypeXidCriticalError ? device : NULL);
}

/* XID 79 is a GPU's last. */
nvmlReturn_t nvmlEventSetWait_v2(nvmlEventSet_t set, nvmlEventData_t *event, unsigned int wait_ms)
{
	unsigned int index = set->device->index, xid = told_number("xid", index);
	char path[32], lost[32];

	if (!xid) {
		usleep(wait_ms * 1000);
		return NVML_ERROR_TIMEOUT;
	}
	snprintf(path, sizeof(path), "xid.%u", index);
	snprintf(lost, sizeof(lost), "lost.%u", index);
	if (xid == 79)
		rename(path, lost);
	else
		unlink(path);
	*event = (nvmlEventData_t){ .device = set->device,
				    .eventType = nvmlEventTypeXidCriticalError,
				    .eventData = xid };
	return NVML_SUCCESS;
}

nvmlReturn_t nvmlGpmQueryDeviceSupport(nvmlDevice_t device, nvmlGpmSupport_t *support)
{
	ANSWER(device, true, support->isSupportedDevice = device->index == 0);
}

nvmlReturn_t nvmlGpmSampleAlloc(nvmlGpmSample_t *sample)
{
	*sample = calloc(1, sizeof(**sample));
	return NVML_SUCCESS;
}

nvmlReturn_t nvmlGpmSampleFree(nvmlGpmSample_t sample)
{
	free(sample);
	return NVML_SUCCESS;
}

nvmlReturn_t nvmlGpmSampleGet(nvmlDevice_t device, nvmlGpmSample_t sample)
{
	ANSWER(device, true, sample->seconds = seconds_by(CLOCK_MONOTONIC));
}

nvmlReturn_t nvmlGpmMetricsGet(nvmlGpmMetricsGet_t *query)
{
	static const double values[NVML_GPM_METRIC_MAX] = {
		[NVML_GPM_METRIC_ANY_TENSOR_UTIL] = 50,	 [NVML_GPM_METRIC_FP64_UTIL] = 6.25,
		[NVML_GPM_METRIC_FP32_UTIL] = 12.5,	 [NVML_GPM_METRIC_FP16_UTIL] = 25,
		[NVML_GPM_METRIC_PCIE_TX_PER_SEC] = 100, [NVML_GPM_METRIC_PCIE_RX_PER_SEC] = 200,
	};

	if (query->version != NVML_GPM_METRICS_GET_VERSION || !query->sample1->seconds ||
	    query->sample2->seconds - query->sample1->seconds <= 0.1)
		return NVML_ERROR_INVALID_ARGUMENT;
	for (nvmlGpmMetric_t *each = query->metrics; each < query->metrics + query->numMetrics;
	     each++) {
		each->value = values[each->metricId];
		each->nvmlReturn = each->value ? NVML_SUCCESS : NVML_ERROR_NOT_SUPPORTED;
	}
	return NVML_SUCCESS;
}
