/* The processes on an NVIDIA GPU, with their memory and their use of it. */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "model/alloc.h"
#include "model/clock.h"
#include "source/gpu/nvidia.h"

#define MAX_LISTED 1024
#define MAX_USES 4096
/* Over a shorter time, having no sample does not show that a process was idle. */
#define LEAST_IDLE_US 500000
#define WANTED GPU_BIT(GPU_PROCESSES)
#define SHARES (GPU_BIT(GPU_UTILIZATION) | GPU_BIT(GPU_MEMORY_UTILIZATION))

/* In a container the driver may give the host's PIDs, which there name other processes or none. */
static bool is_ours(const struct nvidia *nvidia, unsigned int pid)
{
	char path[32], *line = NULL;
	size_t size = 0;
	bool maps_driver = false;

	if (nvidia->sees_host_pids)
		return true;
	snprintf(path, sizeof(path), "/proc/%u/maps", pid);

	FILE *maps = fopen(path, "re");

	if (!maps)
		return false;
	while (!maps_driver && getline(&line, &size, maps) > 0)
		maps_driver = strstr(line, "/dev/nvidia") || strstr(line, "/libnvidia-") ||
			      strstr(line, "/libcuda.so");
	free(line);
	fclose(maps);
	return maps_driver;
}

static struct gpu_process *process_of(struct nvidia_gpu *gpu, struct gpu_reading *reading,
				      unsigned int pid)
{
	for (uint32_t i = 0; i < reading->process_count; i++)
		if (reading->processes[i].pid == (int)pid)
			return &reading->processes[i];
	if (reading->process_count == MAX_GPU_PROCESSES) {
		snprintf(reading->remark, sizeof(reading->remark),
			 "a GPU has over %d processes, and the others have no rows",
			 MAX_GPU_PROCESSES);
		return NULL;
	}
	if (!pid || pid > INT_MAX || !is_ours(gpu->nvidia, pid)) {
		snprintf(reading->remark, sizeof(reading->remark),
			 "some processes on a GPU cannot be seen from this PID namespace; run "
			 "stepscope in the host's, as with --pid=host or hostPID");
		return NULL;
	}
	reading->processes[reading->process_count].pid = (int)pid;
	return &reading->processes[reading->process_count++];
}

/* One that both computes and draws is listed twice, each time with all its memory. */
static void add_listed(struct nvidia_gpu *gpu, struct gpu_reading *reading,
		       const struct nv_process *list, unsigned int count)
{
	for (unsigned int i = 0; i < count && i < MAX_LISTED; i++) {
		struct gpu_process *process = process_of(gpu, reading, list[i].pid);

		if (!process || list[i].memory == ULLONG_MAX)
			continue;
		process->known |= GPU_BIT(GPU_MEMORY_USED_BYTES);
		if (list[i].memory > process->memory_used_bytes)
			process->memory_used_bytes = list[i].memory;
	}
}

void nvidia_list_processes(struct nvidia_gpu *gpu, nv_device handle, struct gpu_reading *reading)
{
	struct nv_process list[MAX_LISTED] = { 0 };
	unsigned int count = MAX_LISTED;

	if (NV_ASK(gpu, ASK_COMPUTING, WANTED, computing, handle, &count, list))
		add_listed(gpu, reading, list, count);
	count = MAX_LISTED;
	if (NV_ASK(gpu, ASK_DRAWING, WANTED, drawing, handle, &count, list))
		add_listed(gpu, reading, list, count);
	count = MAX_LISTED;
	if (NV_ASK(gpu, ASK_SHARING, WANTED, sharing, handle, &count, list))
		add_listed(gpu, reading, list, count);
}

static void set_use(struct gpu_process *process, const struct nv_use *uses, unsigned int count,
		    bool shows_idleness)
{
	unsigned int samples = 0, sm = 0, memory = 0;

	for (unsigned int i = 0; i < count; i++) {
		if (uses[i].pid != (unsigned int)process->pid)
			continue;
		if (uses[i].sm > 100 || uses[i].memory > 100)
			return;
		samples++;
		sm += uses[i].sm;
		memory += uses[i].memory;
	}
	if (samples || shows_idleness)
		process->known |= SHARES;
	if (!samples)
		return;
	process->utilization = sm / (100.0 * samples);
	process->memory_utilization = memory / (100.0 * samples);
}

void nvidia_finish_processes(struct nvidia_gpu *gpu, struct gpu_reading *reading)
{
	int64_t since_us = gpu->uses_since_us, now_us = clock_ns(CLOCK_REALTIME) / 1000;

	gpu->uses_since_us = now_us;
	if (!since_us || !reading->process_count || !nvidia_may_ask(gpu, ASK_USES, WANTED))
		return;

	struct nv_use *uses = alloc_zeroed(MAX_USES, sizeof(*uses));
	unsigned int count = MAX_USES;
	unsigned int status = NV_CALL(gpu->nvml, uses, gpu->handle, uses, &count, since_us);

	if (status == NV_NOT_FOUND)
		count = 0;
	if ((status == NV_NOT_FOUND || nvidia_heed(gpu, ASK_USES, status)) && count <= MAX_USES)
		for (uint32_t i = 0; i < reading->process_count; i++)
			set_use(&reading->processes[i], uses, count,
				now_us - since_us >= LEAST_IDLE_US);
	free(uses);
}
