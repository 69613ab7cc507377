/*
 * Samples CPUs rather than threads, and leaves it to the program to pick the target's. So nothing
 * is put into the job for its children to inherit, and no new thread is missed or sampled twice.
 */
#include "source/access/samplers.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "model/alloc.h"
#include "target/nodes.h"
#include "target/procfs.h"

#define CPU_MASK_WORDS 128
#define ONLINE_CPUS "/sys/devices/system/cpu/online"

struct cpu_sampler {
	struct perf_sampler *event;
	int cpu;
};

struct samplers {
	struct cpu_sampler *items;
	size_t count, capacity;
	int program;
	char *online;	     /* as last read */
	bool were_displaced; /* those that are gone */
};

static int open_pmu(struct samplers *samplers, const struct pmu *pmu, const char *online_list,
		    const uint64_t *sampled)
{
	uint64_t online[CPU_MASK_WORDS] = { 0 }, own[CPU_MASK_WORDS] = { 0 };

	number_list_to_mask(online_list, online, CPU_MASK_WORDS);
	number_list_to_mask(pmu->cpu_list ? pmu->cpu_list : online_list, own, CPU_MASK_WORDS);
	for (int cpu = 0; cpu < 64 * CPU_MASK_WORDS; cpu++) {
		if (!((online[cpu / 64] & own[cpu / 64] & ~sampled[cpu / 64]) >> cpu % 64 & 1))
			continue;

		struct perf_sampler *sampler =
			perf_sampler_open(&pmu->sampling, cpu, samplers->program);

		if (!sampler)
			return errno;
		*ARRAY_PUSH(samplers->items, samplers->count, samplers->capacity) =
			(struct cpu_sampler){ sampler, cpu };
	}
	return 0;
}

static int open_missing(struct samplers *samplers, const struct pmus *pmus, const char *online)
{
	uint64_t sampled[CPU_MASK_WORDS] = { 0 };
	int error = 0;

	for (size_t i = 0; i < samplers->count; i++)
		sampled[samplers->items[i].cpu / 64] |= 1ULL << samplers->items[i].cpu % 64;
	for (size_t i = 0; online && i < pmus->count && !error; i++)
		error = open_pmu(samplers, &pmus->items[i], online, sampled);
	return error;
}

static bool drop_stopped(struct samplers *samplers)
{
	size_t before = samplers->count;

	for (size_t i = before; i-- > 0;) {
		struct perf_sampler *event = samplers->items[i].event;

		if (!perf_sampler_has_stopped(event))
			continue;
		samplers->were_displaced |= perf_sampler_was_displaced(event);
		perf_sampler_close(event);
		samplers->items[i] = samplers->items[--samplers->count];
	}
	return samplers->count < before;
}

int samplers_renew(struct samplers *samplers)
{
	char *online = procfs_read(NULL, ONLINE_CPUS);
	int error = 0;

	/* A hybrid processor's PMU lists only the CPUs that are online. */
	if (drop_stopped(samplers) || (online && strcmp(online, samplers->online ?: "") != 0)) {
		struct pmus pmus = pmus_find(PMU_FOLDER);

		error = open_missing(samplers, &pmus, online);
		pmus_clear(&pmus);
	}
	free(samplers->online);
	samplers->online = online;
	return error;
}

struct samplers *samplers_open(const struct pmus *pmus, struct bpf_program *program)
{
	struct samplers *samplers = alloc_zeroed(1, sizeof(*samplers));

	samplers->program = bpf_program__fd(program);
	samplers->online = procfs_read(NULL, ONLINE_CPUS);

	int error = open_missing(samplers, pmus, samplers->online);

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
	free(samplers->online);
	free(samplers);
}

bool samplers_were_displaced(const struct samplers *samplers)
{
	for (size_t i = 0; i < samplers->count; i++)
		if (perf_sampler_was_displaced(samplers->items[i].event))
			return true;
	return samplers->were_displaced;
}
