/* The events that sample memory accesses, as sysfs describes this machine's PMUs. */
#pragma once

#include <stddef.h>

#include "source/counters/perf_counter.h"

#define PMU_FOLDER "/sys/bus/event_source/devices"

struct pmu {
	char *name;
	char *cpu_list; /* NULL for all CPUs */
	struct perf_sampling sampling;
};

/* A hybrid processor has one for each kind of core. */
struct pmus {
	struct pmu *items;
	size_t count, capacity;
	char *fault; /* the first description that was not understood, or NULL */
};

struct pmus pmus_find(const char *folder);
void pmus_clear(struct pmus *pmus);
