/* What the NUMA rules ask of one another, so that a cause is advised on and costed only once. */
#pragma once

#include "analysis/findings.h"
#include "analysis/numa/processes.h"

/* Whether that rule blames the process. Each is silent where one above it does. */
bool has_wrong_device_node(const struct totals *totals, const struct tally *processes,
			   const struct numa_process *process);
bool has_serial_first_touch(const struct totals *totals, const struct numa_process *process);
bool has_unpinned_threads(const struct totals *totals, const struct numa_process *process);

/* Whether one thread first touched nearly all of the region, on one node. */
bool region_is_serial(const struct region_total *region);

/* The second case of remote_memory: returns false, or fills in all but `rule`. */
bool remote_use_check(const struct totals *totals, struct finding *finding);

/*
 * Where another rule names the cause, remote_memory's finding refers to that for advice and cost.
 * `used` is the region that is used from afar, or NULL where first touches were remote.
 */
void causes_defer(const struct totals *totals, const struct entry *of_process,
		  const struct region_total *used, struct finding *finding);

/* The worst of the processes that a rule blames. Start from zeroes. */
struct blame {
	const struct numa_process *worst;
	uint64_t cost_ns, bytes;
	size_t processes;
};

/* Returns true where the process is now the worst. */
bool blame_add(struct blame *blame, const struct numa_process *process, uint64_t cost_ns,
	       uint64_t bytes);

/* Completes a finding with the cost, the process's details and the number of others like it. */
void blame_tell(const struct blame *blame, struct finding *finding);
