/* What shows that a thread works, and on which node; and what its process used, for how long. */
#pragma once

#include "analysis/tally.h"

#define ACTIVITY_NODES 16

struct node_activity {
	int64_t node;			  /* of the CPU */
	uint64_t bytes, unpinned_bytes;	  /* first touched from there */
	uint64_t samples, remote_samples; /* of accesses from there */
};

struct thread_activity {
	struct entry entry;
	uint64_t cpu_ns;
	struct node_activity *nodes; /* the first ACTIVITY_NODES on which it was seen */
	size_t node_count, node_capacity;
};

struct process_activity {
	struct entry entry;
	int64_t first_ns, last_ns;
	uint64_t balanced_bytes; /* that NUMA balancing moved */
	uint64_t copy_ns;	 /* on the host, in copies to and from devices */
};

struct activity {
	struct tally threads;	/* recording, key, tid: struct thread_activity */
	struct tally processes; /* recording, key: struct process_activity */
	struct tally gpus;	/* recording, pci_address: device */
	struct tally gpu_users; /* recording, device, pid */
};

void activity_init(struct activity *activity);
void activity_clear(struct activity *activity);

/* Takes the kinds that concern it. Each row must carry its header's `recording`. */
void activity_add(struct activity *activity, const struct row *row);
