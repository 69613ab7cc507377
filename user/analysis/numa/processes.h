/* The processes of hosts with several nodes, each with its threads, regions and devices. */
#pragma once

#include "analysis/totals.h"

#define NODE_MASK_WORDS (LOCALITY_NODES / 64)
#define NO_NODE (-1)

struct numa_thread {
	int64_t tid;
	const struct entry *settings;		/* its latest thread row, or NULL */
	const struct thread_activity *activity; /* or NULL */
	uint64_t bytes, samples;		/* of first touches, and of accesses */
	bool pinned, unpinned;			/* to one node; neither where that is unknown */
	int64_t node; /* to which it is pinned, or on which it was mostly seen */
	bool works;   /* seen to; see docs/numa-findings.md */
};

struct numa_process {
	struct entry entry; /* recording, key: pid */
	struct numa_thread *threads;
	size_t thread_count, thread_capacity;
	const struct region_total **regions;
	size_t region_count, region_capacity;
	const struct entry **devices;
	size_t device_count, device_capacity;
	bool is_profiled; /* it has so many CPU samples that a thread without is idle */
};

/* Of struct numa_process, for tally_clear(). It borrows from `totals`. */
struct tally numa_processes(const struct totals *totals);

const struct numa_thread *numa_thread_of(const struct numa_process *process, int64_t tid);

/* A text column of the thread's latest row, or "". */
const char *numa_thread_text(const struct numa_thread *thread, enum column_id column);

/* Whether the host of the entry's recording has CPUs, and memory, on that node. */
bool numa_node_is_whole(const struct totals *totals, const struct entry *entry, int64_t node);

bool same_process(const struct entry *a, const struct entry *b);

/* From 0 to 1. */
static inline double share_of(uint64_t part, uint64_t whole)
{
	return part < whole ? (double)part / (double)whole : part > 0;
}

/* What the entry's process likely lost, if this share of its memory traffic was remote. */
uint64_t numa_cost_ns(const struct totals *totals, const struct entry *entry, double remote_share);
