/* NVIDIA's back end: loads NVML, and reads a GPU's state and errors. */
#include "source/gpu/nvidia.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "model/alloc.h"
#include "source/gpu/dcgm.h"

#define INITIAL_PID_NAMESPACE 0xEFFFFFFCU /* the kernel's PROC_PID_INIT_INO */
#define MAX_EVENTS 1024			  /* a reading */
#define MAX_MIG_SLOTS 64
#define XIDS (GPU_BIT(GPU_XID_ERRORS) | GPU_BIT(GPU_XID))

static bool nvidia_detect(const char *root)
{
	static const char *const signs[] = { "/proc/driver/nvidia/version", "/dev/nvidiactl" };
	char path[PATH_MAX];

	for (size_t i = 0; i < ARRAY_SIZE(signs); i++) {
		snprintf(path, sizeof(path), "%s%s", root, signs[i]);
		if (access(path, F_OK) == 0)
			return true;
	}
	return false;
}

static void explain(unsigned int status, char *why)
{
	const char *text = "NVML fails; try nvidia-smi, and look in dmesg";

	if (status == NV_DRIVER_NOT_LOADED)
		text = "the driver is not loaded; load it with 'modprobe nvidia'";
	else if (status == NV_VERSION_MISMATCH)
		text = "the driver and " NVML_LIBRARY " differ in version; reboot after an update";
	else if (status == NV_NO_PERMISSION)
		text = "access is denied; allow this user and cgroup to open /dev/nvidia*";
	else if (status == NV_GPU_IS_LOST || status == NV_GPU_NOT_FOUND)
		text = "it has fallen off the bus; look for Xid in dmesg, and reboot the node";
	else if (status == NV_RESET_REQUIRED)
		text = "it needs a reset; stop what uses it, and run 'nvidia-smi -r'";
	snprintf(why, GPU_WHY_SIZE, "%s (NVML error %u)", text, status);
}

static void *nvidia_open(const struct gpu_request *request, char *why)
{
	void *library = dlopen(NVML_LIBRARY, RTLD_NOW);
	struct nvml nvml;
	struct stat namespace;

	if (!library) {
		snprintf(why, GPU_WHY_SIZE,
			 "%.140s; install the driver's library, or add its folder to "
			 "LD_LIBRARY_PATH",
			 dlerror());
		return NULL;
	}
#define LOAD(name, symbol, parameters) nvml.name = dlsym(library, #symbol);
	NV_FUNCTIONS(LOAD)
	if (!nvml.clock_events)
		nvml.clock_events = nvml.throttles;

	unsigned int status = nvml.init ? nvml.init() : NV_FUNCTION_NOT_FOUND;

	if (status) {
		explain(status, why);
		return NULL;
	}

	struct nvidia *nvidia = alloc_zeroed(1, sizeof(*nvidia));

	nvidia->nvml = nvml;
	nvidia->request = request;
	nvidia->dcgm = dcgm_new(request);
	nvidia->sees_host_pids = stat("/proc/self/ns/pid", &namespace) != 0 ||
				 namespace.st_ino == INITIAL_PID_NAMESPACE;
	return nvidia;
}

static unsigned int nvidia_count(void *backend)
{
	struct nvidia *nvidia = backend;
	unsigned int count = 0;

	return NV_CALL(&nvidia->nvml, count, &count) ? 0 : count;
}

static bool is_loss(unsigned int status)
{
	return status == NV_GPU_IS_LOST || status == NV_GPU_NOT_FOUND ||
	       status == NV_RESET_REQUIRED || status == NV_DRIVER_NOT_LOADED ||
	       status == NV_UNINITIALIZED;
}

bool nvidia_heed(struct nvidia_gpu *gpu, enum nv_question question, unsigned int status)
{
	if (status == NV_NOT_SUPPORTED || status == NV_NO_PERMISSION ||
	    status == NV_FUNCTION_NOT_FOUND || status == NV_ARGUMENT_VERSION)
		gpu->refused |= 1U << question;
	if (is_loss(status))
		gpu->loss = status;
	return status == NV_SUCCESS;
}

static unsigned int identify(const struct nvml *nvml, nv_device handle,
			     struct gpu_identity *identity)
{
	unsigned int minor = 0;
	unsigned int status = NV_CALL(nvml, uuid, handle, identity->uuid, sizeof(identity->uuid));
	struct nv_pci pci;

	if (status)
		identity->uuid[0] = '\0';
	if (!NV_CALL(nvml, minor, handle, &minor))
		snprintf(identity->device, sizeof(identity->device), "nvidia%u", minor);
	if (NV_CALL(nvml, name, handle, identity->name, sizeof(identity->name)))
		identity->name[0] = '\0';
	if (!NV_CALL(nvml, pci, handle, &pci))
		snprintf(identity->pci_address, sizeof(identity->pci_address), "%04x:%02x:%02x.0",
			 pci.domain, pci.bus, pci.device);
	return is_loss(status) ? status : NV_SUCCESS;
}

static void *nvidia_attach(void *backend, unsigned int index, struct gpu_identity *identity,
			   char *why)
{
	struct nvidia *nvidia = backend;
	nv_device handle = NULL;
	unsigned int status = NV_CALL(&nvidia->nvml, handle, index, &handle);

	/* The number of its device file need not be its index. */
	snprintf(identity->device, sizeof(identity->device), "nvidia#%u", index);
	identity->index = (int)index;
	if (!status)
		status = identify(&nvidia->nvml, handle, identity);
	if (status) {
		explain(status, why);
		return NULL;
	}

	struct nvidia_gpu *gpu = alloc_zeroed(1, sizeof(*gpu));

	*gpu = (struct nvidia_gpu){
		.nvidia = nvidia, .nvml = &nvidia->nvml, .index = index, .handle = handle
	};
	memcpy(gpu->uuid, identity->uuid, sizeof(gpu->uuid));
	if (!NV_ASK(gpu, ASK_XIDS, XIDS, events_new, &gpu->events) ||
	    !NV_ASK(gpu, ASK_XIDS, XIDS, events_add, handle, NV_EVENT_XID, gpu->events))
		gpu->refused |= 1U << ASK_XIDS;
	nvidia_activity_begin(gpu);
	return gpu;
}

static void nvidia_detach(void *device)
{
	struct nvidia_gpu *gpu = device;

	if (gpu->events)
		NV_CALL(gpu->nvml, events_free, gpu->events);
	nvidia_activity_end(gpu);
	free(gpu);
}

static void read_xids(struct nvidia_gpu *gpu, struct gpu_reading *reading)
{
	uint64_t *count = &gpu->nvidia->xids[gpu->index].count;
	uint64_t *latest = &gpu->nvidia->xids[gpu->index].latest;
	struct nv_event event;

	if (!nvidia_may_ask(gpu, ASK_XIDS, XIDS))
		return;
	for (int i = 0;
	     i < MAX_EVENTS && NV_ASK(gpu, ASK_XIDS, XIDS, events_wait, gpu->events, &event, 0);
	     i++) {
		if (event.type != NV_EVENT_XID)
			continue;
		++*count;
		*latest = event.data;
	}
	if (gpu->refused >> ASK_XIDS & 1)
		return;
	gpu_set_count(reading, GPU_XID_ERRORS, *count);
	if (*count)
		gpu_set_level(reading, GPU_XID, (double)*latest);
}

static void read_ecc(struct nvidia_gpu *gpu, struct gpu_reading *reading)
{
	unsigned long long count = 0;

	if (NV_ASK(gpu, ASK_ECC_CORRECTED, GPU_BIT(GPU_ECC_CORRECTED), ecc, gpu->handle,
		   NV_ECC_CORRECTED, NV_ECC_VOLATILE, &count))
		gpu_set_count(reading, GPU_ECC_CORRECTED, count);
	if (NV_ASK(gpu, ASK_ECC_UNCORRECTED, GPU_BIT(GPU_ECC_UNCORRECTED), ecc, gpu->handle,
		   NV_ECC_UNCORRECTED, NV_ECC_VOLATILE, &count))
		gpu_set_count(reading, GPU_ECC_UNCORRECTED, count);
}

static void read_load(struct nvidia_gpu *gpu, struct gpu_reading *reading)
{
	uint64_t shares = GPU_BIT(GPU_UTILIZATION) | GPU_BIT(GPU_MEMORY_UTILIZATION);
	struct nv_utilization use;
	unsigned int number = 0;

	if (NV_ASK(gpu, ASK_TEMPERATURE, GPU_BIT(GPU_TEMPERATURE_C), temperature, gpu->handle,
		   NV_TEMPERATURE_GPU, &number))
		gpu_set_level(reading, GPU_TEMPERATURE_C, number);
	if (NV_ASK(gpu, ASK_POWER, GPU_BIT(GPU_POWER_W), power, gpu->handle, &number))
		gpu_set_level(reading, GPU_POWER_W, number / 1e3);
	if (NV_ASK(gpu, ASK_UTILIZATION, shares, utilization, gpu->handle, &use) &&
	    use.gpu <= 100 && use.memory <= 100) {
		gpu_set_level(reading, GPU_UTILIZATION, use.gpu / 100.0);
		gpu_set_level(reading, GPU_MEMORY_UTILIZATION, use.memory / 100.0);
		reading->sampled |= shares;
	}
}

static void read_memory(struct nvidia_gpu *gpu, struct gpu_reading *reading)
{
	uint64_t gives = GPU_BIT(GPU_MEMORY_TOTAL_BYTES) | GPU_BIT(GPU_MEMORY_FREE_BYTES) |
			 GPU_BIT(GPU_MEMORY_USED_BYTES) | GPU_BIT(GPU_MEMORY_RESERVED_BYTES);
	struct nv_memory memory = { .version = NV_MEMORY_VERSION };

	if (!NV_ASK(gpu, ASK_MEMORY, gives, memory, gpu->handle, &memory))
		return;
	gpu_set_level(reading, GPU_MEMORY_TOTAL_BYTES, (double)memory.total);
	gpu_set_level(reading, GPU_MEMORY_FREE_BYTES, (double)memory.free);
	gpu_set_level(reading, GPU_MEMORY_USED_BYTES, (double)memory.used);
	gpu_set_level(reading, GPU_MEMORY_RESERVED_BYTES, (double)memory.reserved);
}

static void read_clocks(struct nvidia_gpu *gpu, struct gpu_reading *reading)
{
#define REASON(word, bit, theirs) { word, bit },
	static const struct {
		const char *word;
		unsigned long long bit;
	} reasons[] = { NV_THROTTLE_REASONS(REASON) };
	unsigned long long bits = 0;
	unsigned int mhz = 0;

	if (NV_ASK(gpu, ASK_SM_CLOCK, GPU_BIT(GPU_SM_CLOCK_HZ), clock, gpu->handle, NV_CLOCK_SM,
		   &mhz))
		gpu_set_level(reading, GPU_SM_CLOCK_HZ, mhz * 1e6);
	if (NV_ASK(gpu, ASK_MEMORY_CLOCK, GPU_BIT(GPU_MEMORY_CLOCK_HZ), clock, gpu->handle,
		   NV_CLOCK_MEMORY, &mhz))
		gpu_set_level(reading, GPU_MEMORY_CLOCK_HZ, mhz * 1e6);
	if (!NV_ASK(gpu, ASK_THROTTLES, GPU_BIT(GPU_THROTTLE_REASONS), clock_events, gpu->handle,
		    &bits))
		return;
	reading->known |= GPU_BIT(GPU_THROTTLE_REASONS);
	for (size_t i = 0; i < ARRAY_SIZE(reasons); i++) {
		size_t used = strlen(reading->throttle_reasons);

		if (bits & reasons[i].bit)
			snprintf(reading->throttle_reasons + used,
				 sizeof(reading->throttle_reasons) - used, "%s%s", used ? "," : "",
				 reasons[i].word);
	}
}

/* What a GPU supports depends on this mode. */
static void read_mig_mode(struct nvidia_gpu *gpu)
{
	unsigned int mode = 0, pending;

	if (!NV_ASK(gpu, ASK_MIG, UINT64_MAX, mig_mode, gpu->handle, &mode, &pending) ||
	    gpu->has_mig == (mode == NV_MIG_ENABLED))
		return;
	gpu->has_mig = !gpu->has_mig;
	gpu->refused &= 1U << ASK_XIDS;
}

/* Only root may list the processes of a whole GPU that is split, so each instance is asked. */
static void read_instances(struct nvidia_gpu *gpu, struct gpu_reading *reading)
{
	unsigned int slots = 0;
	nv_device instance;

	if (NV_CALL(gpu->nvml, mig_slots, gpu->handle, &slots))
		return;
	for (unsigned int i = 0; i < slots && i < MAX_MIG_SLOTS; i++) {
		if (NV_CALL(gpu->nvml, mig_handle, gpu->handle, i, &instance))
			continue;
		reading->mig_instances++;
		nvidia_list_processes(gpu, instance, reading);
	}
	snprintf(reading->remark, sizeof(reading->remark),
		 "a GPU that MIG splits has one row, and NVML gives no utilisation for it; "
		 "for figures per instance, use DCGM");
}

static bool nvidia_read(void *device, struct gpu_reading *reading, char *why)
{
	struct nvidia_gpu *gpu = device;

	/* First, since an XID may be the last that a GPU says. */
	read_xids(gpu, reading);
	read_mig_mode(gpu);
	read_ecc(gpu, reading);
	read_load(gpu, reading);
	read_memory(gpu, reading);
	read_clocks(gpu, reading);
	if (gpu->has_mig)
		read_instances(gpu, reading);
	else
		nvidia_list_processes(gpu, gpu->handle, reading);
	nvidia_finish_processes(gpu, reading);
	/* Last, so that its counters are read close to the time that the reading is given. */
	nvidia_activity_read(gpu, reading);
	if (gpu->loss)
		explain(gpu->loss, why);
	return !gpu->loss;
}

const struct gpu_vendor nvidia_vendor = {
	.name = "nvidia",
	.method = "nvml",
	.has_library = true,
	.detect = nvidia_detect,
	.open = nvidia_open,
	.count = nvidia_count,
	.attach = nvidia_attach,
	.read = nvidia_read,
	.detach = nvidia_detach,
};
