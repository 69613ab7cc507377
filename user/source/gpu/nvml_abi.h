/* The part of NVML's ABI that is used. A test compiles it against NVIDIA's nvml.h. */
#pragma once

#define NVML_LIBRARY "libnvidia-ml.so.1"

/* X(name here, value, name in nvml.h) */
/* clang-format off */
#define NV_CONSTANTS(X) \
	X(NV_SUCCESS, 0, NVML_SUCCESS) \
	X(NV_UNINITIALIZED, 1, NVML_ERROR_UNINITIALIZED) \
	X(NV_INVALID_ARGUMENT, 2, NVML_ERROR_INVALID_ARGUMENT) \
	X(NV_NOT_SUPPORTED, 3, NVML_ERROR_NOT_SUPPORTED) \
	X(NV_NO_PERMISSION, 4, NVML_ERROR_NO_PERMISSION) \
	X(NV_NOT_FOUND, 6, NVML_ERROR_NOT_FOUND) \
	X(NV_INSUFFICIENT_SIZE, 7, NVML_ERROR_INSUFFICIENT_SIZE) \
	X(NV_DRIVER_NOT_LOADED, 9, NVML_ERROR_DRIVER_NOT_LOADED) \
	X(NV_FUNCTION_NOT_FOUND, 13, NVML_ERROR_FUNCTION_NOT_FOUND) \
	X(NV_GPU_IS_LOST, 15, NVML_ERROR_GPU_IS_LOST) \
	X(NV_RESET_REQUIRED, 16, NVML_ERROR_RESET_REQUIRED) \
	X(NV_VERSION_MISMATCH, 18, NVML_ERROR_LIB_RM_VERSION_MISMATCH) \
	X(NV_ARGUMENT_VERSION, 25, NVML_ERROR_ARGUMENT_VERSION_MISMATCH) \
	X(NV_GPU_NOT_FOUND, 28, NVML_ERROR_GPU_NOT_FOUND) \
	X(NV_TEMPERATURE_GPU, 0, NVML_TEMPERATURE_GPU) \
	X(NV_CLOCK_SM, 1, NVML_CLOCK_SM) \
	X(NV_CLOCK_MEMORY, 2, NVML_CLOCK_MEM) \
	X(NV_ECC_CORRECTED, 0, NVML_MEMORY_ERROR_TYPE_CORRECTED) \
	X(NV_ECC_UNCORRECTED, 1, NVML_MEMORY_ERROR_TYPE_UNCORRECTED) \
	X(NV_ECC_VOLATILE, 0, NVML_VOLATILE_ECC) \
	X(NV_PCIE_XMIT, 0, NVML_PCIE_UTIL_TX_BYTES) \
	X(NV_PCIE_RCV, 1, NVML_PCIE_UTIL_RX_BYTES) \
	X(NV_FIELD_NVLINK_XMIT, 138, NVML_FI_DEV_NVLINK_THROUGHPUT_DATA_TX) \
	X(NV_FIELD_NVLINK_RCV, 139, NVML_FI_DEV_NVLINK_THROUGHPUT_DATA_RX) \
	X(NV_TYPE_U64, 3, NVML_VALUE_TYPE_UNSIGNED_LONG_LONG) \
	X(NV_EVENT_XID, 8, nvmlEventTypeXidCriticalError) \
	X(NV_MIG_ENABLED, 1, NVML_DEVICE_MIG_ENABLE) \
	X(NV_MEMORY_VERSION, 0x02000028, nvmlMemory_v2) \
	X(NV_GPM_SUPPORT_VERSION, 1, NVML_GPM_SUPPORT_VERSION) \
	X(NV_GPM_METRICS_VERSION, 1, NVML_GPM_METRICS_GET_VERSION) \
	X(NV_GPM_TENSOR, 5, NVML_GPM_METRIC_ANY_TENSOR_UTIL) \
	X(NV_GPM_FP64, 11, NVML_GPM_METRIC_FP64_UTIL) \
	X(NV_GPM_FP32, 12, NVML_GPM_METRIC_FP32_UTIL) \
	X(NV_GPM_FP16, 13, NVML_GPM_METRIC_FP16_UTIL) \
	X(NV_GPM_PCIE_XMIT, 20, NVML_GPM_METRIC_PCIE_TX_PER_SEC) \
	X(NV_GPM_PCIE_RCV, 21, NVML_GPM_METRIC_PCIE_RX_PER_SEC) \
	X(NV_GPM_NVLINK_RCV, 60, NVML_GPM_METRIC_NVLINK_TOTAL_RX_PER_SEC) \
	X(NV_GPM_NVLINK_XMIT, 61, NVML_GPM_METRIC_NVLINK_TOTAL_TX_PER_SEC)

/* X(word, bit, name in nvml.h). Being idle is a reason too, but holds nothing back. */
#define NV_THROTTLE_REASONS(X) \
	X("application_clocks", 0x2, nvmlClocksEventReasonApplicationsClocksSetting) \
	X("sw_power_cap", 0x4, nvmlClocksEventReasonSwPowerCap) \
	X("hw_slowdown", 0x8, nvmlClocksThrottleReasonHwSlowdown) \
	X("sync_boost", 0x10, nvmlClocksEventReasonSyncBoost) \
	X("sw_thermal", 0x20, nvmlClocksEventReasonSwThermalSlowdown) \
	X("hw_thermal", 0x40, nvmlClocksThrottleReasonHwThermalSlowdown) \
	X("hw_power_brake", 0x80, nvmlClocksThrottleReasonHwPowerBrakeSlowdown) \
	X("display_clocks", 0x100, nvmlClocksEventReasonDisplayClockSetting)

/* X(name here, symbol, parameters). All return a status; NVML's enums are unsigned int. */
#define NV_FUNCTIONS(X) \
	X(init, nvmlInit_v2, (void)) \
	X(count, nvmlDeviceGetCount_v2, (unsigned int *)) \
	X(handle, nvmlDeviceGetHandleByIndex_v2, (unsigned int, nv_device *)) \
	X(minor, nvmlDeviceGetMinorNumber, (nv_device, unsigned int *)) \
	X(name, nvmlDeviceGetName, (nv_device, char *, unsigned int)) \
	X(uuid, nvmlDeviceGetUUID, (nv_device, char *, unsigned int)) \
	X(pci, nvmlDeviceGetPciInfo_v3, (nv_device, NV_TYPE(nv_pci, nvmlPciInfo_t) *)) \
	X(temperature, nvmlDeviceGetTemperature, (nv_device, unsigned int, unsigned int *)) \
	X(power, nvmlDeviceGetPowerUsage, (nv_device, unsigned int *)) \
	X(utilization, nvmlDeviceGetUtilizationRates, (nv_device, NV_TYPE(nv_utilization, nvmlUtilization_t) *)) \
	X(memory, nvmlDeviceGetMemoryInfo_v2, (nv_device, NV_TYPE(nv_memory, nvmlMemory_v2_t) *)) \
	X(clock, nvmlDeviceGetClockInfo, (nv_device, unsigned int, unsigned int *)) \
	X(clock_events, nvmlDeviceGetCurrentClocksEventReasons, (nv_device, unsigned long long *)) \
	X(throttles, nvmlDeviceGetCurrentClocksThrottleReasons, (nv_device, unsigned long long *)) \
	X(ecc, nvmlDeviceGetTotalEccErrors, (nv_device, unsigned int, unsigned int, unsigned long long *)) \
	X(pcie, nvmlDeviceGetPcieThroughput, (nv_device, unsigned int, unsigned int *)) \
	X(fields, nvmlDeviceGetFieldValues, (nv_device, int, NV_TYPE(nv_field, nvmlFieldValue_t) *)) \
	X(mig_mode, nvmlDeviceGetMigMode, (nv_device, unsigned int *, unsigned int *)) \
	X(mig_slots, nvmlDeviceGetMaxMigDeviceCount, (nv_device, unsigned int *)) \
	X(mig_handle, nvmlDeviceGetMigDeviceHandleByIndex, (nv_device, unsigned int, nv_device *)) \
	X(computing, nvmlDeviceGetComputeRunningProcesses_v3, (nv_device, unsigned int *, NV_TYPE(nv_process, nvmlProcessInfo_t) *)) \
	X(drawing, nvmlDeviceGetGraphicsRunningProcesses_v3, (nv_device, unsigned int *, NV_TYPE(nv_process, nvmlProcessInfo_t) *)) \
	X(sharing, nvmlDeviceGetMPSComputeRunningProcesses_v3, (nv_device, unsigned int *, NV_TYPE(nv_process, nvmlProcessInfo_t) *)) \
	X(uses, nvmlDeviceGetProcessUtilization, (nv_device, NV_TYPE(nv_use, nvmlProcessUtilizationSample_t) *, unsigned int *, unsigned long long)) \
	X(events_new, nvmlEventSetCreate, (nv_events *)) \
	X(events_add, nvmlDeviceRegisterEvents, (nv_device, unsigned long long, nv_events)) \
	X(events_wait, nvmlEventSetWait_v2, (nv_events, NV_TYPE(nv_event, nvmlEventData_t) *, unsigned int)) \
	X(events_free, nvmlEventSetFree, (nv_events)) \
	X(gpm_support, nvmlGpmQueryDeviceSupport, (nv_device, NV_TYPE(nv_gpm_support, nvmlGpmSupport_t) *)) \
	X(gpm_new, nvmlGpmSampleAlloc, (nv_gpm_sample *)) \
	X(gpm_sample, nvmlGpmSampleGet, (nv_device, nv_gpm_sample)) \
	X(gpm_metrics, nvmlGpmMetricsGet, (NV_TYPE(nv_gpm_metrics, nvmlGpmMetricsGet_t) *)) \
	X(gpm_free, nvmlGpmSampleFree, (nv_gpm_sample))
/* clang-format on */

#define NV_TYPE(ours, theirs) struct ours

#define NV_CONSTANT(name, value, theirs) name = (value),
enum {
	NV_CONSTANTS(NV_CONSTANT)
};

typedef struct nvmlDevice_st *nv_device;
typedef struct nvmlEventSet_st *nv_events;
typedef struct nvmlGpmSample_st *nv_gpm_sample;

struct nv_pci {
	char legacy_id[16];
	unsigned int domain, bus, device, device_id, subsystem_id;
	char id[32];
};

struct nv_utilization {
	unsigned int gpu, memory; /* percent */
};

struct nv_memory {
	unsigned int version;
	unsigned long long total, reserved, free, used;
};

struct nv_field {
	unsigned int id, scope;
	long long time_us, latency_us;
	unsigned int type, status;
	unsigned long long value;
};

struct nv_process {
	unsigned int pid;
	unsigned long long memory; /* all ones if unknown */
	unsigned int gpu_instance, compute_instance;
};

struct nv_use {
	unsigned int pid;
	unsigned long long time_us;
	unsigned int sm, memory, encoder, decoder; /* percent */
};

struct nv_event {
	nv_device device;
	unsigned long long type, data;
	unsigned int gpu_instance, compute_instance;
};

struct nv_gpm_support {
	unsigned int version, is_supported;
};

struct nv_gpm_metric {
	unsigned int id, status;
	double value;
	char *names[3];
};

struct nv_gpm_metrics {
	unsigned int version, count;
	nv_gpm_sample first, second;
	/* The array grows with each release under one version number; this leaves room. */
	struct nv_gpm_metric metrics[1024];
};

/* NOLINTNEXTLINE(bugprone-macro-parentheses) */
#define NV_POINTER(name, symbol, parameters) unsigned int(*name) parameters;

/* A function that the library lacks is NULL. */
struct nvml {
	NV_FUNCTIONS(NV_POINTER)
};
