/* An NVIDIA GPU's pipe activity and traffic, each from the best that the GPU offers. */
#include <limits.h>
#include <math.h>

#include "model/alloc.h"
#include "model/clock.h"
#include "source/gpu/dcgm.h"
#include "source/gpu/nvidia.h"

#define KIB 1024
#define MIB (1024.0 * KIB)
#define LEAST_GPM_NS (101 * NS_PER_MS) /* NVML wants over 100 ms between samples */
#define PCIE (GPU_BIT(GPU_PCIE_XMIT_BYTES) | GPU_BIT(GPU_PCIE_RCV_BYTES))
#define NVLINK (GPU_BIT(GPU_NVLINK_XMIT_BYTES) | GPU_BIT(GPU_NVLINK_RCV_BYTES))
#define OF_GPM (NV_PIPES | PCIE | NVLINK)

/* Pipes in percent, traffic in MiB a second. */
static const struct {
	unsigned int id;
	enum gpu_value value;
} metrics[] = {
	{ NV_GPM_TENSOR, GPU_TENSOR_ACTIVE },
	{ NV_GPM_FP64, GPU_FP64_ACTIVE },
	{ NV_GPM_FP32, GPU_FP32_ACTIVE },
	{ NV_GPM_FP16, GPU_FP16_ACTIVE },
	{ NV_GPM_PCIE_XMIT, GPU_PCIE_XMIT_BYTES },
	{ NV_GPM_PCIE_RCV, GPU_PCIE_RCV_BYTES },
	{ NV_GPM_NVLINK_XMIT, GPU_NVLINK_XMIT_BYTES },
	{ NV_GPM_NVLINK_RCV, GPU_NVLINK_RCV_BYTES },
};

void nvidia_activity_begin(struct nvidia_gpu *gpu)
{
	struct nv_gpm_support support = { .version = NV_GPM_SUPPORT_VERSION };

	if (!NV_ASK(gpu, ASK_GPM, OF_GPM, gpm_support, gpu->handle, &support) ||
	    !support.is_supported || !NV_ASK(gpu, ASK_GPM, OF_GPM, gpm_new, &gpu->samples[0]) ||
	    !NV_ASK(gpu, ASK_GPM, OF_GPM, gpm_new, &gpu->samples[1]))
		gpu->gpm_refused = OF_GPM;
}

void nvidia_activity_end(struct nvidia_gpu *gpu)
{
	for (size_t i = 0; i < ARRAY_SIZE(gpu->samples); i++)
		if (gpu->samples[i])
			NV_CALL(gpu->nvml, gpm_free, gpu->samples[i]);
}

static uint64_t offered_by_gpm(const struct nvidia_gpu *gpu)
{
	return gpu->refused >> ASK_GPM & 1 ? 0 : OF_GPM & ~gpu->gpm_refused;
}

static void compare_samples(struct nvidia_gpu *gpu, struct gpu_reading *reading, uint64_t wanted)
{
	struct nv_gpm_metrics query = { .version = NV_GPM_METRICS_VERSION,
					.first = gpu->samples[0],
					.second = gpu->samples[1] };
	enum gpu_value values[ARRAY_SIZE(metrics)];
	unsigned int count = 0;

	for (size_t i = 0; i < ARRAY_SIZE(metrics); i++) {
		if (!(wanted & GPU_BIT(metrics[i].value)))
			continue;
		values[count] = metrics[i].value;
		query.metrics[count++].id = metrics[i].id;
	}
	query.count = count;
	if (!NV_ASK(gpu, ASK_GPM, wanted, gpm_metrics, &query))
		return;
	for (unsigned int i = 0; i < count; i++) {
		const struct nv_gpm_metric *metric = &query.metrics[i];

		if (metric->status == NV_NOT_SUPPORTED)
			gpu->gpm_refused |= GPU_BIT(values[i]);
		if (metric->status || !isfinite(metric->value) || metric->value < 0)
			continue;
		if (GPU_BIT(values[i]) & NV_PIPES)
			gpu_set_mean(reading, values[i], fmin(metric->value / 100, 1));
		else
			gpu_set_rate(reading, values[i], metric->value * MIB, false);
	}
}

static void read_gpm(struct nvidia_gpu *gpu, struct gpu_reading *reading)
{
	uint64_t wanted = gpu->nvidia->request->wanted & offered_by_gpm(gpu) & ~reading->known;
	nv_gpm_sample later = gpu->samples[1];

	if (gpu->sampled_ns && monotonic_ns() - gpu->sampled_ns < LEAST_GPM_NS)
		return;
	if (!NV_ASK(gpu, ASK_GPM, wanted, gpm_sample, gpu->handle, later)) {
		gpu->sampled_ns = 0;
		return;
	}
	if (gpu->sampled_ns)
		compare_samples(gpu, reading, wanted);
	gpu->sampled_ns = monotonic_ns();
	gpu->samples[1] = gpu->samples[0];
	gpu->samples[0] = later;
}

/* The payload in KiB; that scope sums all links. */
static void read_nvlink(struct nvidia_gpu *gpu, struct gpu_reading *reading)
{
	struct nv_field fields[] = { { .id = NV_FIELD_NVLINK_XMIT, .scope = UINT_MAX },
				     { .id = NV_FIELD_NVLINK_RCV, .scope = UINT_MAX } };

	if (!NV_ASK(gpu, ASK_NVLINK, NVLINK, fields, gpu->handle, ARRAY_SIZE(fields), fields))
		return;
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		if (nvidia_heed(gpu, ASK_NVLINK, fields[i].status) && fields[i].type == NV_TYPE_U64)
			gpu_set_count(reading, i ? GPU_NVLINK_RCV_BYTES : GPU_NVLINK_XMIT_BYTES,
				      fields[i].value * KIB);
}

/* Each call watches the link for 20 ms. NVML's byte counters wrap at a width that it does not
 * state. */
static void sample_pcie(struct nvidia_gpu *gpu, struct gpu_reading *reading)
{
	uint64_t left = ~offered_by_gpm(gpu);
	unsigned int kib = 0;

	if (NV_ASK(gpu, ASK_PCIE, left & GPU_BIT(GPU_PCIE_XMIT_BYTES), pcie, gpu->handle,
		   NV_PCIE_XMIT, &kib))
		gpu_set_rate(reading, GPU_PCIE_XMIT_BYTES, (double)kib * KIB, true);
	if (NV_ASK(gpu, ASK_PCIE, left & GPU_BIT(GPU_PCIE_RCV_BYTES), pcie, gpu->handle,
		   NV_PCIE_RCV, &kib))
		gpu_set_rate(reading, GPU_PCIE_RCV_BYTES, (double)kib * KIB, true);
}

void nvidia_activity_read(struct nvidia_gpu *gpu, struct gpu_reading *reading)
{
	sample_pcie(gpu, reading);
	if (!gpu->loss && !gpu->has_mig && !(offered_by_gpm(gpu) & NV_PIPES) &&
	    gpu->nvidia->request->wanted & NV_PIPES)
		dcgm_read(gpu->nvidia->dcgm, gpu->uuid, reading);
	read_nvlink(gpu, reading);
	read_gpm(gpu, reading);
}
