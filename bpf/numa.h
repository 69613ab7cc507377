/* What the numa source's programs tell user space. */
#pragma once

#include "bpf/tracker.h"

#define AFFINITY_WORDS 16
#define POLICY_NODE_WORDS 4

struct memory_policy {
	__u32 mode, flags; /* as set_mempolicy() takes them */
	__u64 nodes[POLICY_NODE_WORDS];
};

/* Masks may have stray bits beyond the host's last CPU or node. */
struct thread_settings {
	char name[16];
	__u64 cpus[AFFINITY_WORDS];
	__u64 allowed_nodes[POLICY_NODE_WORDS];
	struct memory_policy policy;
};

struct thread_record {
	struct record record;
	__u64 time_ns, unlisted;
	struct thread_settings settings;
};
_Static_assert(sizeof(struct thread_record) == 248, "shared with BPF");

struct range_record {
	struct record record;
	__u64 start, length;
	__u32 calls;	 /* 0 for a range that was found bound */
	__u32 node_bits; /* how many of the mask count */
	struct memory_policy policy;
};
_Static_assert(sizeof(struct range_record) == 80, "shared with BPF");

struct device_record {
	struct record record;
	__u32 major, minor;
};
_Static_assert(sizeof(struct device_record) == 24, "shared with BPF");

enum move_cause {
	MOVE_NONE,
	MOVE_BALANCING,
	MOVE_SYSCALL,
	MOVE_MBIND,
	MOVE_DEMOTION,
	MOVE_COLLAPSE,
	MOVE_HOTPLUG,
	MOVE_MEMORY_FAILURE,
	MOVE_CONTIGUOUS_RANGE,
	MOVE_LONG_TERM_PIN,
	MOVE_OTHER,
};

struct route {
	__u16 from_node, to_node;
	__u32 cause;
};

struct migration_record {
	struct record record;
	struct route route;
	__u64 pages;
};
_Static_assert(sizeof(struct migration_record) == 32, "shared with BPF");
