/* Perf events: a counter for a thread and those that it starts from then on, or a CPU's sampler. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

enum counter {
	COUNTER_TASK_CLOCK,
	COUNTER_CONTEXT_SWITCHES,
	COUNTER_CPU_MIGRATIONS,
	COUNTER_CYCLES,
	COUNTER_INSTRUCTIONS,
	COUNTER_NODE_MISSES,
	COUNTER_COUNT
};

/* Sets of counters have a bit for each. */
#define SOFTWARE_COUNTERS ((1U << COUNTER_CYCLES) - 1)
#define PMU_COUNTERS (((1U << COUNTER_COUNT) - 1) & ~SOFTWARE_COUNTERS)

struct perf_counter;

struct perf_count {
	uint64_t value;	       /* never scaled */
	uint64_t uncounted_ns; /* for which the threads ran while the PMU had no room for it */
};

/* Why this build has no counters, or NULL. */
const char *perf_counter_absence(void);

/* Takes one descriptor. A `tid` of 0 is the caller. Returns NULL with errno set on failure. */
struct perf_counter *perf_counter_open(enum counter counter, pid_t tid);
void perf_counter_close(struct perf_counter *counter);

/* What the threads that have ended had counted stays included. */
bool perf_counter_read(struct perf_counter *counter, struct perf_count *count);

/* An event's config, config1 and config2. */
struct perf_code {
	uint64_t config[3];
};

/* An event whose samples have a data address. */
struct perf_sampling {
	uint32_t type;
	struct perf_code event, leader;
	bool has_leader; /* which must count beside it, as from Sapphire Rapids on */
	bool pebs;	 /* must be asked to be precise, and can leave the kernel out */
	uint64_t period;
};

struct perf_sampler;

/* Runs a BPF program at each sample on a CPU. Returns NULL with errno set on failure. */
struct perf_sampler *perf_sampler_open(const struct perf_sampling *sampling, int cpu, int program);
void perf_sampler_close(struct perf_sampler *sampler);

/* Whether its clock stands since the last call, as it does for good once its CPU was offline. */
bool perf_sampler_has_stopped(struct perf_sampler *sampler);

/* Whether the PMU has had no room for it for a part of the time. */
bool perf_sampler_was_displaced(struct perf_sampler *sampler);
