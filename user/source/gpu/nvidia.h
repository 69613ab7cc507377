/* What the files of NVIDIA's back end share. */
#pragma once

#include "source/gpu/nvml_abi.h"
#include "source/gpu/vendor.h"

#define NV_PIPES                                                                            \
	(GPU_BIT(GPU_TENSOR_ACTIVE) | GPU_BIT(GPU_FP64_ACTIVE) | GPU_BIT(GPU_FP32_ACTIVE) | \
	 GPU_BIT(GPU_FP16_ACTIVE))

/* What a device may refuse. */
enum nv_question {
	ASK_TEMPERATURE,
	ASK_POWER,
	ASK_UTILIZATION,
	ASK_MEMORY,
	ASK_SM_CLOCK,
	ASK_MEMORY_CLOCK,
	ASK_THROTTLES,
	ASK_ECC_CORRECTED,
	ASK_ECC_UNCORRECTED,
	ASK_PCIE,
	ASK_NVLINK,
	ASK_MIG,
	ASK_COMPUTING,
	ASK_DRAWING,
	ASK_SHARING,
	ASK_USES,
	ASK_XIDS,
	ASK_GPM,
};

struct nvidia {
	struct nvml nvml;
	const struct gpu_request *request;
	struct dcgm *dcgm;
	bool sees_host_pids;
	struct {
		uint64_t count, latest;
	} xids[MAX_GPUS]; /* they outlast a device's loss */
};

struct nvidia_gpu {
	struct nvidia *nvidia;
	const struct nvml *nvml;
	unsigned int index;
	nv_device handle;
	char uuid[96];
	unsigned int refused; /* a bit for each question that is not asked again */
	unsigned int loss;    /* the status that said so, or 0 */
	bool has_mig;
	nv_events events;

	nv_gpm_sample samples[2]; /* the earlier one first */
	int64_t sampled_ns;	  /* 0 without an earlier one */
	uint64_t gpm_refused;	  /* GPU_BIT()s */
	int64_t uses_since_us;	  /* by the wall clock */
};

/* Notes a refusal or a loss, and returns whether the call succeeded. */
bool nvidia_heed(struct nvidia_gpu *gpu, enum nv_question question, unsigned int status);

static inline bool nvidia_may_ask(const struct nvidia_gpu *gpu, enum nv_question question,
				  uint64_t gives)
{
	return !gpu->loss && !(gpu->refused >> question & 1) &&
	       gpu->nvidia->request->wanted & gives;
}

#define NV_CALL(nvml, function, ...) \
	((nvml)->function ? (nvml)->function(__VA_ARGS__) : (unsigned int)NV_FUNCTION_NOT_FOUND)

/* Calls the function if what it `gives` is wanted and has not been refused. True on success. */
#define NV_ASK(gpu, question, gives, function, ...) \
	(nvidia_may_ask(gpu, question, gives) &&    \
	 nvidia_heed(gpu, question, NV_CALL((gpu)->nvml, function, __VA_ARGS__)))

/* Pipe activity and traffic. */
void nvidia_activity_begin(struct nvidia_gpu *gpu);
void nvidia_activity_read(struct nvidia_gpu *gpu, struct gpu_reading *reading);
void nvidia_activity_end(struct nvidia_gpu *gpu);

/* Adds the processes on `handle`, which is the GPU's or that of one of its MIG instances. */
void nvidia_list_processes(struct nvidia_gpu *gpu, nv_device handle, struct gpu_reading *reading);
/* Completes them, after the last such call. */
void nvidia_finish_processes(struct nvidia_gpu *gpu, struct gpu_reading *reading);
