/* The totals of where threads may run and allocate, of migrations, and of devices' nodes. */
#pragma once

#include "analysis/numa/activity.h"
#include "analysis/tally.h"

#define LOCALITY_CPU_WORDS 16
#define LOCALITY_NODES 256

struct locality {
	struct tally threads; /* recording, key, tid: its latest row; the weight counts changes */
	struct tally ranges;  /* policy, policy_nodes, policy_flags: calls, bytes */
	struct tally migrations; /* from_node, to_node, cause: bytes */
	struct tally devices;	 /* recording, key, device, pci_address: its row */
	struct tally homes;	 /* recording, key: a process's bytes by node */
	struct activity activity;
	uint64_t folded_thread_rows;
};

/* Threads whose latest rows agree in cpu_nodes, allowed_nodes and the policy. */
struct thread_group {
	struct entry entry; /* the weight counts them; cpus has those of them all */
	uint64_t changed;
	size_t fewest_cpus, most_cpus;
	uint64_t cpus[LOCALITY_CPU_WORDS];
};

/* Where the process of a device is. */
struct device_user {
	uint64_t thread_nodes[LOCALITY_NODES / 64];
	/* Resident at the end, or else at the attach with the first touches since. */
	uint64_t bytes[LOCALITY_NODES], total_bytes;
};

void locality_init(struct locality *locality);
void locality_clear(struct locality *locality);

/* Takes the kinds that concern it. Each row must carry its header's `recording`. */
void locality_add(struct locality *locality, const struct row *row);

/* Of struct thread_group, for tally_clear(). */
struct tally locality_thread_groups(const struct locality *locality);

/* The same without `thread_nodes`, for an entry with a process's recording and key. */
struct device_user locality_memory(const struct locality *locality, const struct entry *process);

struct device_user locality_device_user(const struct locality *locality,
					const struct entry *device);
