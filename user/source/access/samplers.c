/*
 * Samples CPUs rather than threads, and leaves it to the program to pick the target's. So nothing
 * is put into the job for its children to inherit, and no new thread is missed or sampled twice.
 */
#include "source/access/samplers.h"

#include <errno.h>
#include <stdlib.h>

#include "model/alloc.h"
#include "target/nodes.h"
#include "target/procfs.h"

#define CPU_MASK_WORDS 128

struct cpu_sampler {
	struct perf_sampler *event;
};

struct samplers {
	struct cpu_sampler *items;
	size_t count, capacity;
};

static int open_pmu(struct samplers *samplers, const struct pmu *pmu, const char *online_list,
		    int program)
{
	uint64_t online[CPU_MASK_WORDS] = { 0 }, own[CPU_MASK_WORDS] = { 0 };

	number_list_to_mask(online_list, online, CPU_MASK_WORDS);
	number_list_to_mask(pmu->cpu_list ? pmu->cpu_list : online_list, own, CPU_MASK_WORDS);
	for (int cpu = 0; cpu < 64 * CPU_MASK_WORDS; cpu++) {
		if (!((online[cpu / 64] & own[cpu / 64]) >> cpu % 64 & 1))
			continue;

		struct perf_sampler *sampler = perf_sampler_open(&pmu->sampling, cpu, program);

		if (!sampler)
			return errno;
		ARRAY_PUSH(samplers->items, samplers->count, samplers->capacity)->event = sampler;
	}
	return 0;
}

struct samplers *samplers_open(const struct pmus *pmus, struct bpf_program *program)
{
	struct samplers *samplers = alloc_zeroed(1, sizeof(*samplers));
	char *online = procfs_read(NULL, "/sys/devices/system/cpu/online");
	int error = 0;

	for (size_t i = 0; online && i < pmus->count && !error; i++)
		error = open_pmu(samplers, &pmus->items[i], online, bpf_program__fd(program));
	free(online);
	if (!error && samplers->count)
		return samplers;
	samplers_close(samplers);
	errno = error ? error : ENODEV;
	return NULL;
}

void samplers_close(struct samplers *samplers)
{
	if (!samplers)
		return;
	for (size_t i = 0; i < samplers->count; i++)
		perf_sampler_close(samplers->items[i].event);
	free(samplers->items);
	free(samplers);
}

bool samplers_were_displaced(const struct samplers *samplers)
{
	for (size_t i = 0; i < samplers->count; i++)
		if (perf_sampler_was_displaced(samplers->items[i].event))
			return true;
	return false;
}
