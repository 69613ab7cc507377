/* The kinds of row and their columns. The writer, the reader and the schema derive from these. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define RECORDING_FORMAT 1

enum column_type {
	TYPE_INTEGER,
	TYPE_BOOLEAN,
	TYPE_HEX,
	TYPE_TEXT,
	TYPE_HISTOGRAM,
	TYPE_ARRAY,
};

enum column_role {
	ROLE_LABEL,   /* says what the row is about */
	ROLE_COUNTER, /* covers the row's interval or step, and is summed */
	ROLE_GAUGE,   /* is not summed */
};

/* A name has one type and one unit in every kind: X(identifier, name, type, unit). */
/* clang-format off */
#define COLUMNS(X) \
	X(ALLOCATED_BYTES, "allocated_bytes", INTEGER, "bytes") \
	X(ALLOCATIONS, "allocations", INTEGER, "") \
	X(ALLOWED_NODES, "allowed_nodes", TEXT, "") \
	X(API, "api", TEXT, "") \
	X(BACKING, "backing", TEXT, "") \
	X(BACKWARD_NS, "backward_ns", INTEGER, "ns") \
	X(BLOCK, "block", ARRAY, "") \
	X(BLOCKED_NS, "blocked_ns", INTEGER, "ns") \
	X(BLOCKS, "blocks", INTEGER, "") \
	X(BOUNDARY, "boundary", TEXT, "") \
	X(BUSY_NS, "busy_ns", INTEGER, "ns") \
	X(BYTES, "bytes", INTEGER, "bytes") \
	X(CALLS, "calls", INTEGER, "") \
	X(CATEGORY, "category", TEXT, "") \
	X(CAUSE, "cause", TEXT, "") \
	X(CGROUP, "cgroup", TEXT, "") \
	X(CMD, "cmd", HEX, "") \
	X(COLLECTIVE_BYTES, "collective_bytes", INTEGER, "bytes") \
	X(COLLECTIVES, "collectives", INTEGER, "") \
	X(COMM, "comm", TEXT, "") \
	X(COMMAND_LINE, "command_line", ARRAY, "") \
	X(COMMUNICATION_NS, "communication_ns", INTEGER, "ns") \
	X(CONTAINER, "container", TEXT, "") \
	X(CONTAINER_NAME, "container_name", TEXT, "") \
	X(CONTEXT_SWITCHES, "context_switches", INTEGER, "") \
	X(COUNT_LOST, "count", INTEGER, "") \
	X(COUNTERS_LAG_NS, "counters_lag_ns", INTEGER, "ns") \
	X(CPU_MIGRATIONS, "cpu_migrations", INTEGER, "") \
	X(CPU_NODE, "cpu_node", INTEGER, "") \
	X(CPU_NODES, "cpu_nodes", TEXT, "") \
	X(CPU_NS, "cpu_ns", INTEGER, "ns") \
	X(CPUS, "cpus", TEXT, "") \
	X(CYCLES, "cycles", INTEGER, "") \
	X(DATA_LOADING_NS, "data_loading_ns", INTEGER, "ns") \
	X(DATATYPE, "datatype", TEXT, "") \
	X(DEVICE, "device", TEXT, "") \
	X(DEVICE_WAIT_NS, "device_wait_ns", INTEGER, "ns") \
	X(DIRECTION, "direction", TEXT, "") \
	X(DOMAIN, "domain", TEXT, "") \
	X(DRIVER, "driver", TEXT, "") \
	X(DURATION_NS, "duration_ns", INTEGER, "ns") \
	X(END, "end", HEX, "") \
	X(ERRORS, "errors", INTEGER, "") \
	X(ESTIMATED, "estimated", BOOLEAN, "") \
	X(EXIT_STATUS, "exit_status", INTEGER, "") \
	X(FAULTS, "faults", INTEGER, "") \
	X(FILE, "file", TEXT, "") \
	X(FIRST_SEQUENCE, "first_sequence", INTEGER, "") \
	X(FIRST_TOUCH_BYTES, "first_touch_bytes", INTEGER, "bytes") \
	X(FORMAT, "format", INTEGER, "") \
	X(FORWARD_INFERRED, "forward_inferred", BOOLEAN, "") \
	X(FORWARD_NS, "forward_ns", INTEGER, "ns") \
	X(FRAME, "frame", INTEGER, "") \
	X(FRAMES, "frames", ARRAY, "") \
	X(FREED_BYTES, "freed_bytes", INTEGER, "bytes") \
	X(FREES, "frees", INTEGER, "") \
	X(FROM_NODE, "from_node", INTEGER, "") \
	X(FUNCTION, "function", TEXT, "") \
	X(GRAPH, "graph", BOOLEAN, "") \
	X(GRID, "grid", ARRAY, "") \
	X(GROUP, "group", INTEGER, "") \
	X(HISTOGRAM, "histogram", HISTOGRAM, "ns") \
	X(HOST_MAX_NS, "host_max_ns", INTEGER, "ns") \
	X(HOST_TOTAL_NS, "host_total_ns", INTEGER, "ns") \
	X(IDENTITY, "identity", TEXT, "") \
	X(IN_KERNEL, "in_kernel", BOOLEAN, "") \
	X(INSTRUCTIONS, "instructions", INTEGER, "") \
	X(INTERRUPTED, "interrupted", INTEGER, "") \
	X(INTERVAL_NS, "interval_ns", INTEGER, "ns") \
	X(IOCTLS, "ioctls", INTEGER, "") \
	X(JOB, "job", TEXT, "") \
	X(KERNEL, "kernel", TEXT, "") \
	X(KEY, "key", INTEGER, "") \
	X(LAUNCHES, "launches", INTEGER, "") \
	X(LIFETIME_NS, "lifetime_ns", INTEGER, "ns") \
	X(LINE, "line", INTEGER, "") \
	X(LOCAL_RANK, "local_rank", INTEGER, "") \
	X(LONGEST_CHAIN, "longest_chain", INTEGER, "") \
	X(LOST, "lost", INTEGER, "") \
	X(MAPPINGS, "mappings", INTEGER, "") \
	X(MAX_BYTES, "max_bytes", INTEGER, "bytes") \
	X(MAX_NS, "max_ns", INTEGER, "ns") \
	X(MEMORY_BYTES, "memory_bytes", INTEGER, "bytes") \
	X(MESSAGE, "message", TEXT, "") \
	X(METHOD, "method", TEXT, "") \
	X(MIN_BYTES, "min_bytes", INTEGER, "bytes") \
	X(MIN_NS, "min_ns", INTEGER, "ns") \
	X(MODULE, "module", TEXT, "") \
	X(MOVED_FROM, "moved_from", INTEGER, "") \
	X(NAME, "name", TEXT, "") \
	X(NODE, "node", INTEGER, "") \
	X(NODE_MISSES, "node_misses", INTEGER, "") \
	X(NS_PID, "ns_pid", INTEGER, "") \
	X(ON_CPU_NS, "on_cpu_ns", INTEGER, "ns") \
	X(OP, "op", TEXT, "") \
	X(OPTIMIZER_NS, "optimizer_ns", INTEGER, "ns") \
	X(ORIGIN, "origin", TEXT, "") \
	X(OTHER, "other", BOOLEAN, "") \
	X(OTHER_NS, "other_ns", INTEGER, "ns") \
	X(OWN_RANK, "own_rank", INTEGER, "") \
	X(PAGE_NODE, "page_node", INTEGER, "") \
	X(PAGE_SIZE, "page_size", INTEGER, "bytes") \
	X(PARENT_KEY, "parent_key", INTEGER, "") \
	X(PARTIAL, "partial", BOOLEAN, "") \
	X(PCI_ADDRESS, "pci_address", TEXT, "") \
	X(PEAK_MEMORY_BYTES, "peak_memory_bytes", INTEGER, "bytes") \
	X(PEAK_REQUESTED_BYTES, "peak_requested_bytes", INTEGER, "bytes") \
	X(PEER, "peer", INTEGER, "") \
	X(PHASE, "phase", TEXT, "") \
	X(PID, "pid", INTEGER, "") \
	X(PINNED, "pinned", BOOLEAN, "") \
	X(POD, "pod", TEXT, "") \
	X(POD_NAMESPACE, "pod_namespace", TEXT, "") \
	X(POLICY, "policy", TEXT, "") \
	X(POLICY_FLAGS, "policy_flags", TEXT, "") \
	X(POLICY_NODES, "policy_nodes", TEXT, "") \
	X(RANK, "rank", INTEGER, "") \
	X(REALLOC_CHAINS, "realloc_chains", INTEGER, "") \
	X(REALLOCS, "reallocs", INTEGER, "") \
	X(REASON, "reason", TEXT, "") \
	X(RECORDING, "recording", TEXT, "") \
	X(REGION, "region", INTEGER, "") \
	X(REMOTE_BYTES, "remote_bytes", INTEGER, "bytes") \
	X(REQUESTED_BYTES, "requested_bytes", INTEGER, "bytes") \
	X(RESIDENT_BYTES, "resident_bytes", INTEGER, "bytes") \
	X(RETURNS, "returns", INTEGER, "") \
	X(RUNTIME, "runtime", TEXT, "") \
	X(SAMPLES, "samples", INTEGER, "") \
	X(REMOTE_SAMPLES, "remote_samples", INTEGER, "") \
	X(SEQUENCE, "sequence", INTEGER, "") \
	X(SEQUENCE_ORIGIN, "sequence_origin", TEXT, "") \
	X(SITE, "site", INTEGER, "") \
	X(SITE_ESTIMATED, "site_estimated", BOOLEAN, "") \
	X(SIZE, "size", INTEGER, "") \
	X(SIZE_CLASS_BYTES, "size_class_bytes", INTEGER, "bytes") \
	X(SOURCE, "source", TEXT, "") \
	X(SOURCES, "sources", ARRAY, "") \
	X(START, "start", HEX, "") \
	X(START_NS, "start_ns", INTEGER, "ns") \
	X(STEP, "step", INTEGER, "") \
	X(STEPS, "steps", INTEGER, "") \
	X(STREAM, "stream", HEX, "") \
	X(TARGET, "target", TEXT, "") \
	X(TASK_CLOCK_NS, "task_clock_ns", INTEGER, "ns") \
	X(TEMPORARIES, "temporaries", INTEGER, "") \
	X(TID, "tid", INTEGER, "") \
	X(TO_NODE, "to_node", INTEGER, "") \
	X(TOKENS, "tokens", INTEGER, "") \
	X(TOTAL_NS, "total_ns", INTEGER, "ns") \
	X(TRUNCATED, "truncated", BOOLEAN, "") \
	X(UNFINISHED, "unfinished", INTEGER, "") \
	X(UNINTERRUPTIBLE, "uninterruptible", BOOLEAN, "") \
	X(UNFOLLOWED, "unfollowed", INTEGER, "") \
	X(UNIT, "unit", TEXT, "") \
	X(UNLISTED, "unlisted", INTEGER, "") \
	X(UNTIMED, "untimed", INTEGER, "") \
	X(VERSION, "version", TEXT, "") \
	X(VIRTUAL_BYTES, "virtual_bytes", INTEGER, "bytes") \
	X(WAITING_FOR_CPU_NS, "waiting_for_cpu_ns", INTEGER, "ns") \
	X(WAITS, "waits", INTEGER, "") \
	X(WORLD_SIZE, "world_size", INTEGER, "")
/* clang-format on */

enum column_id {
#define COLUMN_ID(identifier, name, type, unit) COL_##identifier,
	COLUMNS(COLUMN_ID)
#undef COLUMN_ID
	COL_COUNT
};

enum kind_id {
	KIND_HEADER,
	KIND_NODE,
	KIND_PROCESS,
	KIND_SITE,
	KIND_REGION,
	KIND_FIRST_TOUCH,
	KIND_MAPPED_EXISTING,
	KIND_RESIDENT,
	KIND_THREAD,
	KIND_RANGE_POLICY,
	KIND_DEVICE_NODE,
	KIND_MIGRATION,
	KIND_ACCESS,
	KIND_MAPPING,
	KIND_HEAP,
	KIND_HEAP_SIZES,
	KIND_HEAP_LIVE,
	KIND_FOOTPRINT,
	KIND_CPU_SAMPLE,
	KIND_BLOCKED,
	KIND_IOCTL,
	KIND_STEP,
	KIND_LAUNCH,
	KIND_RANGE,
	KIND_MARK,
	KIND_COPY,
	KIND_DEVICE_MEMORY,
	KIND_SYNC,
	KIND_GROUP,
	KIND_COLLECTIVE,
	KIND_PENDING,
	KIND_EVENT,
	KIND_BLIND,
	KIND_NOTE,
	KIND_LOSS,
	KIND_END,
	KIND_COUNT
};

struct column {
	const char *name;
	enum column_type type;
	const char *unit;
};

/* A column as one kind uses it. */
struct field {
	enum column_id column;
	enum column_role role;
	bool required;
	const char *help;
};

struct kind {
	const char *name;
	const char *help;
	const struct field *fields;
	size_t field_count;
};

extern const struct column columns[COL_COUNT];
extern const struct kind kinds[KIND_COUNT];
