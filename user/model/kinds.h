/* The kinds of row and their columns. The writer, the reader and the schema derive from these. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define RECORDING_FORMAT 1

enum column_type {
	TYPE_INTEGER,
	TYPE_REAL,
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
	X(ACK_TIMEOUTS, "ack_timeouts", INTEGER, "") \
	X(ALLOCATED_BYTES, "allocated_bytes", INTEGER, "bytes") \
	X(ALLOCATIONS, "allocations", INTEGER, "") \
	X(ALLOWED_NODES, "allowed_nodes", TEXT, "") \
	X(ANON_BYTES, "anon_bytes", INTEGER, "bytes") \
	X(API, "api", TEXT, "") \
	X(AT_LEAST, "at_least", BOOLEAN, "") \
	X(AVAILABLE_BYTES, "available_bytes", INTEGER, "bytes") \
	X(BACKING, "backing", TEXT, "") \
	X(BACKWARD_NS, "backward_ns", INTEGER, "ns") \
	X(BEFORE_ATTACH, "before_attach", BOOLEAN, "") \
	X(BEST_LINK_SPEED, "best_link_speed", TEXT, "") \
	X(BEST_LINK_WIDTH, "best_link_width", INTEGER, "") \
	X(BLOCK, "block", ARRAY, "") \
	X(BLOCKED_NS, "blocked_ns", INTEGER, "ns") \
	X(BLOCKS, "blocks", INTEGER, "") \
	X(BOUNDARY, "boundary", TEXT, "") \
	X(BUDGET_RATIO, "budget_ratio", REAL, "") \
	X(BUFFER_OVERRUNS, "buffer_overruns", INTEGER, "") \
	X(BUSY_NS, "busy_ns", INTEGER, "ns") \
	X(BYTES, "bytes", INTEGER, "bytes") \
	X(CALLS, "calls", INTEGER, "") \
	X(CATEGORY, "category", TEXT, "") \
	X(CAUSE, "cause", TEXT, "") \
	X(CGROUP, "cgroup", TEXT, "") \
	X(CLOCK_ERROR_NS, "clock_error_ns", INTEGER, "ns") \
	X(CMD, "cmd", HEX, "") \
	X(CNP_HANDLED, "cnp_handled", INTEGER, "") \
	X(CNP_IGNORED, "cnp_ignored", INTEGER, "") \
	X(CNP_SENT, "cnp_sent", INTEGER, "") \
	X(COLLECTIVE_BYTES, "collective_bytes", INTEGER, "bytes") \
	X(COLLECTIVES, "collectives", INTEGER, "") \
	X(COMM, "comm", TEXT, "") \
	X(COMMAND_LINE, "command_line", ARRAY, "") \
	X(COMMUNICATION_NS, "communication_ns", INTEGER, "ns") \
	X(CONTAINER, "container", TEXT, "") \
	X(CONTAINER_NAME, "container_name", TEXT, "") \
	X(CONTEXT_SWITCHES, "context_switches", INTEGER, "") \
	X(CORRELATION, "correlation", INTEGER, "") \
	X(COUNTER_BITS, "counter_bits", INTEGER, "") \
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
	X(DEVICE_BUSY_NS, "device_busy_ns", INTEGER, "ns") \
	X(DEVICE_BYTES, "device_bytes", INTEGER, "bytes") \
	X(DEVICE_CALLS, "device_calls", INTEGER, "") \
	X(DEVICE_COMMUNICATION_NS, "device_communication_ns", INTEGER, "ns") \
	X(DEVICE_COMPUTE_NS, "device_compute_ns", INTEGER, "ns") \
	X(DEVICE_FIRST_SEQUENCE, "device_first_sequence", INTEGER, "") \
	X(DEVICE_IDLE_NS, "device_idle_ns", INTEGER, "ns") \
	X(DEVICE_LAST_SEQUENCE, "device_last_sequence", INTEGER, "") \
	X(DEVICE_MAX_NS, "device_max_ns", INTEGER, "ns") \
	X(DEVICE_OVERLAP_NS, "device_overlap_ns", INTEGER, "ns") \
	X(DEVICE_SHARED_CALLS, "device_shared_calls", INTEGER, "") \
	X(DEVICE_TOTAL_NS, "device_total_ns", INTEGER, "ns") \
	X(DEVICE_WAIT_NS, "device_wait_ns", INTEGER, "ns") \
	X(DEVICES, "devices", INTEGER, "") \
	X(DIRECTION, "direction", TEXT, "") \
	X(DOMAIN, "domain", TEXT, "") \
	X(DRIVER, "driver", TEXT, "") \
	X(DURATION_NS, "duration_ns", INTEGER, "ns") \
	X(ECC_CORRECTED, "ecc_corrected", INTEGER, "") \
	X(ECC_UNCORRECTED, "ecc_uncorrected", INTEGER, "") \
	X(ECN_MARKED_PACKETS, "ecn_marked_packets", INTEGER, "") \
	X(END, "end", HEX, "") \
	X(ENQUEUES, "enqueues", BOOLEAN, "") \
	X(ERRORS, "errors", INTEGER, "") \
	X(ESTIMATED, "estimated", BOOLEAN, "") \
	X(EXIT_STATUS, "exit_status", INTEGER, "") \
	X(FAULTS, "faults", INTEGER, "") \
	X(FILE, "file", TEXT, "") \
	X(FILE_BYTES, "file_bytes", INTEGER, "bytes") \
	X(FIRST_SEQUENCE, "first_sequence", INTEGER, "") \
	X(FIRST_TOUCH_BYTES, "first_touch_bytes", INTEGER, "bytes") \
	X(FORMAT, "format", INTEGER, "") \
	X(FORWARD_INFERRED, "forward_inferred", BOOLEAN, "") \
	X(FORWARD_NS, "forward_ns", INTEGER, "ns") \
	X(FP16_ACTIVE, "fp16_active", REAL, "") \
	X(FP32_ACTIVE, "fp32_active", REAL, "") \
	X(FP64_ACTIVE, "fp64_active", REAL, "") \
	X(FRAME, "frame", INTEGER, "") \
	X(FRAMES, "frames", ARRAY, "") \
	X(FREE_BYTES, "free_bytes", INTEGER, "bytes") \
	X(FREE_INODES, "free_inodes", INTEGER, "") \
	X(FREED_BYTES, "freed_bytes", INTEGER, "bytes") \
	X(FREES, "frees", INTEGER, "") \
	X(FROM_NODE, "from_node", INTEGER, "") \
	X(FS_TYPE, "fs_type", TEXT, "") \
	X(FULL_NS, "full_ns", INTEGER, "ns") \
	X(FUNCTION, "function", TEXT, "") \
	X(GPU, "gpu", INTEGER, "") \
	X(GRAPH, "graph", BOOLEAN, "") \
	X(GRID, "grid", ARRAY, "") \
	X(GROUP, "group", INTEGER, "") \
	X(GUID, "guid", HEX, "") \
	X(HEAP_ESTIMATED, "heap_estimated", BOOLEAN, "") \
	X(HISTOGRAM, "histogram", HISTOGRAM, "ns") \
	X(HOST_MAX_NS, "host_max_ns", INTEGER, "ns") \
	X(HOST_TOTAL_NS, "host_total_ns", INTEGER, "ns") \
	X(IDENTITY, "identity", TEXT, "") \
	X(IDLE_NS, "idle_ns", INTEGER, "ns") \
	X(IN_KERNEL, "in_kernel", BOOLEAN, "") \
	X(INODES, "inodes", INTEGER, "") \
	X(INSTRUCTIONS, "instructions", INTEGER, "") \
	X(INTERRUPTED, "interrupted", INTEGER, "") \
	X(INTERVAL_NS, "interval_ns", INTEGER, "ns") \
	X(IOCTL_NS, "ioctl_ns", INTEGER, "ns") \
	X(IOCTLS, "ioctls", INTEGER, "") \
	X(IOWAIT_NS, "iowait_ns", INTEGER, "ns") \
	X(IRQ_NS, "irq_ns", INTEGER, "ns") \
	X(JOB, "job", TEXT, "") \
	X(KERNEL, "kernel", TEXT, "") \
	X(KEY, "key", INTEGER, "") \
	X(LAUNCH_NS, "launch_ns", INTEGER, "ns") \
	X(LAUNCHES, "launches", INTEGER, "") \
	X(LID, "lid", INTEGER, "") \
	X(LIFETIME_NS, "lifetime_ns", INTEGER, "ns") \
	X(LINE, "line", INTEGER, "") \
	X(LINK_BYTES_PER_S, "link_bytes_per_s", INTEGER, "bytes/s") \
	X(LINK_DOWNED, "link_downed", INTEGER, "") \
	X(LINK_INTEGRITY_ERRORS, "link_integrity_errors", INTEGER, "") \
	X(LINK_LAYER, "link_layer", TEXT, "") \
	X(LINK_RECOVERIES, "link_recoveries", INTEGER, "") \
	X(LINK_SPEED, "link_speed", TEXT, "") \
	X(LINK_WIDTH, "link_width", INTEGER, "") \
	X(LOCAL_RANK, "local_rank", INTEGER, "") \
	X(LONGEST_CHAIN, "longest_chain", INTEGER, "") \
	X(LOST, "lost", INTEGER, "") \
	X(MAPPINGS, "mappings", INTEGER, "") \
	X(MAX_BYTES, "max_bytes", INTEGER, "bytes") \
	X(MAX_NS, "max_ns", INTEGER, "ns") \
	X(MEMORY_BYTES, "memory_bytes", INTEGER, "bytes") \
	X(MEMORY_CLOCK_HZ, "memory_clock_hz", INTEGER, "Hz") \
	X(MEMORY_FREE_BYTES, "memory_free_bytes", INTEGER, "bytes") \
	X(MEMORY_RESERVED_BYTES, "memory_reserved_bytes", INTEGER, "bytes") \
	X(MEMORY_TOTAL_BYTES, "memory_total_bytes", INTEGER, "bytes") \
	X(MEMORY_USED_BYTES, "memory_used_bytes", INTEGER, "bytes") \
	X(MEMORY_USED_RATIO, "memory_used_ratio", REAL, "") \
	X(MEMORY_UTILIZATION, "memory_utilization", REAL, "") \
	X(MESSAGE, "message", TEXT, "") \
	X(METHOD, "method", TEXT, "") \
	X(MIG_INSTANCES, "mig_instances", INTEGER, "") \
	X(MIN_BYTES, "min_bytes", INTEGER, "bytes") \
	X(MIN_NS, "min_ns", INTEGER, "ns") \
	X(MODULE, "module", TEXT, "") \
	X(MOUNT, "mount", TEXT, "") \
	X(MOVED_FROM, "moved_from", INTEGER, "") \
	X(NAME, "name", TEXT, "") \
	X(NICE_NS, "nice_ns", INTEGER, "ns") \
	X(NODE, "node", INTEGER, "") \
	X(NODE_MISSES, "node_misses", INTEGER, "") \
	X(NODE_TYPE, "node_type", TEXT, "") \
	X(NS_PID, "ns_pid", INTEGER, "") \
	X(NVLINK_RCV_BYTES, "nvlink_rcv_bytes", INTEGER, "bytes") \
	X(NVLINK_XMIT_BYTES, "nvlink_xmit_bytes", INTEGER, "bytes") \
	X(OBSERVED_SHARE, "observed_share", REAL, "") \
	X(OFFSET_NS, "offset_ns", INTEGER, "ns") \
	X(ON_CPU_NS, "on_cpu_ns", INTEGER, "ns") \
	X(OP, "op", TEXT, "") \
	X(OPTIMIZER_NS, "optimizer_ns", INTEGER, "ns") \
	X(ORIGIN, "origin", TEXT, "") \
	X(OTHER, "other", BOOLEAN, "") \
	X(OTHER_NS, "other_ns", INTEGER, "ns") \
	X(OUT_OF_BUFFER, "out_of_buffer", INTEGER, "") \
	X(OUT_OF_SEQUENCE, "out_of_sequence", INTEGER, "") \
	X(OWN_RANK, "own_rank", INTEGER, "") \
	X(OVERHEAD_NS, "overhead_ns", INTEGER, "ns") \
	X(OVERHEAD_RATIO, "overhead_ratio", REAL, "") \
	X(PAGE_NODE, "page_node", INTEGER, "") \
	X(PAGE_SIZE, "page_size", INTEGER, "bytes") \
	X(PARENT_KEY, "parent_key", INTEGER, "") \
	X(PART, "part", INTEGER, "") \
	X(PARTIAL, "partial", BOOLEAN, "") \
	X(PCI_ADDRESS, "pci_address", TEXT, "") \
	X(PCIE_RCV_BYTES, "pcie_rcv_bytes", INTEGER, "bytes") \
	X(PCIE_XMIT_BYTES, "pcie_xmit_bytes", INTEGER, "bytes") \
	X(PEAK_MEMORY_BYTES, "peak_memory_bytes", INTEGER, "bytes") \
	X(PEAK_REQUESTED_BYTES, "peak_requested_bytes", INTEGER, "bytes") \
	X(PEER, "peer", INTEGER, "") \
	X(PEER_DEVICE, "peer_device", TEXT, "") \
	X(PEER_GUID, "peer_guid", HEX, "") \
	X(PEER_PORT, "peer_port", INTEGER, "") \
	X(PHASE, "phase", TEXT, "") \
	X(PID, "pid", INTEGER, "") \
	X(PINNED, "pinned", BOOLEAN, "") \
	X(POD, "pod", TEXT, "") \
	X(POD_NAMESPACE, "pod_namespace", TEXT, "") \
	X(POLICY, "policy", TEXT, "") \
	X(POLICY_FLAGS, "policy_flags", TEXT, "") \
	X(POLICY_NODES, "policy_nodes", TEXT, "") \
	X(PORT, "port", INTEGER, "") \
	X(POWER_W, "power_w", REAL, "W") \
	X(RANK, "rank", INTEGER, "") \
	X(RCV_BYTES, "rcv_bytes", INTEGER, "bytes") \
	X(RCV_CONSTRAINT_ERRORS, "rcv_constraint_errors", INTEGER, "") \
	X(RCV_DISCARDS, "rcv_discards", INTEGER, "") \
	X(RCV_ERRORS, "rcv_errors", INTEGER, "") \
	X(RCV_PACKETS, "rcv_packets", INTEGER, "") \
	X(RCV_REMOTE_ERRORS, "rcv_remote_errors", INTEGER, "") \
	X(READ_BYTES, "read_bytes", INTEGER, "bytes") \
	X(READ_NS, "read_ns", INTEGER, "ns") \
	X(READS, "reads", INTEGER, "") \
	X(REALLOC_CHAINS, "realloc_chains", INTEGER, "") \
	X(REALLOCS, "reallocs", INTEGER, "") \
	X(REASON, "reason", TEXT, "") \
	X(RECORDING, "recording", TEXT, "") \
	X(REGION, "region", INTEGER, "") \
	X(REMOTE_BYTES, "remote_bytes", INTEGER, "bytes") \
	X(REMOTE_SAMPLES, "remote_samples", INTEGER, "") \
	X(REPEATED, "repeated", BOOLEAN, "") \
	X(REQUESTED_BYTES, "requested_bytes", INTEGER, "bytes") \
	X(RESIDENT_BYTES, "resident_bytes", INTEGER, "bytes") \
	X(RESOURCE, "resource", TEXT, "") \
	X(RETRANSMISSIONS, "retransmissions", INTEGER, "") \
	X(RETURNS, "returns", INTEGER, "") \
	X(RUNTIME, "runtime", TEXT, "") \
	X(ROUND_TRIPS, "round_trips", INTEGER, "") \
	X(SAMPLED, "sampled", TEXT, "") \
	X(SAMPLES, "samples", INTEGER, "") \
	X(SATURATED, "saturated", TEXT, "") \
	X(SEQUENCE, "sequence", INTEGER, "") \
	X(SEQUENCE_ORIGIN, "sequence_origin", TEXT, "") \
	X(SITE, "site", INTEGER, "") \
	X(SITE_ESTIMATED, "site_estimated", BOOLEAN, "") \
	X(SIZE, "size", INTEGER, "") \
	X(SIZE_BYTES, "size_bytes", INTEGER, "bytes") \
	X(SIZE_CLASS_BYTES, "size_class_bytes", INTEGER, "bytes") \
	X(SM_CLOCK_HZ, "sm_clock_hz", INTEGER, "Hz") \
	X(SOFTIRQ_NS, "softirq_ns", INTEGER, "ns") \
	X(SOME_NS, "some_ns", INTEGER, "ns") \
	X(SOURCE, "source", TEXT, "") \
	X(SOURCES, "sources", ARRAY, "") \
	X(START, "start", HEX, "") \
	X(START_NS, "start_ns", INTEGER, "ns") \
	X(STATE, "state", TEXT, "") \
	X(STEAL_NS, "steal_ns", INTEGER, "ns") \
	X(STEP, "step", INTEGER, "") \
	X(STEPS, "steps", INTEGER, "") \
	X(STREAM, "stream", HEX, "") \
	X(SYMBOL_ERRORS, "symbol_errors", INTEGER, "") \
	X(SYSTEM_NS, "system_ns", INTEGER, "ns") \
	X(TARGET, "target", TEXT, "") \
	X(TASK_CLOCK_NS, "task_clock_ns", INTEGER, "ns") \
	X(TEMPERATURE_C, "temperature_c", REAL, "C") \
	X(TEMPORARIES, "temporaries", INTEGER, "") \
	X(TENSOR_ACTIVE, "tensor_active", REAL, "") \
	X(THINNED, "thinned", INTEGER, "") \
	X(THROTTLE_REASONS, "throttle_reasons", TEXT, "") \
	X(TID, "tid", INTEGER, "") \
	X(TO_NODE, "to_node", INTEGER, "") \
	X(TOKENS, "tokens", INTEGER, "") \
	X(TOTAL_NS, "total_ns", INTEGER, "ns") \
	X(TRUNCATED, "truncated", BOOLEAN, "") \
	X(UNFINISHED, "unfinished", INTEGER, "") \
	X(UNFOLLOWED, "unfollowed", INTEGER, "") \
	X(UNINTERRUPTIBLE, "uninterruptible", BOOLEAN, "") \
	X(UNIT, "unit", TEXT, "") \
	X(UNLISTED, "unlisted", INTEGER, "") \
	X(UNOBSERVED_NS, "unobserved_ns", INTEGER, "ns") \
	X(UNTIMED, "untimed", INTEGER, "") \
	X(USER_NS, "user_ns", INTEGER, "ns") \
	X(UTILIZATION, "utilization", REAL, "") \
	X(UUID, "uuid", TEXT, "") \
	X(VENDOR, "vendor", TEXT, "") \
	X(VERSION, "version", TEXT, "") \
	X(VIRTUAL_BYTES, "virtual_bytes", INTEGER, "bytes") \
	X(VL15_DROPPED, "vl15_dropped", INTEGER, "") \
	X(WAITING_FOR_CPU_NS, "waiting_for_cpu_ns", INTEGER, "ns") \
	X(WAITS, "waits", INTEGER, "") \
	X(WORLD_SIZE, "world_size", INTEGER, "") \
	X(WRITE_NS, "write_ns", INTEGER, "ns") \
	X(WRITES, "writes", INTEGER, "") \
	X(WRITTEN_BYTES, "written_bytes", INTEGER, "bytes") \
	X(XID, "xid", INTEGER, "") \
	X(XID_ERRORS, "xid_errors", INTEGER, "") \
	X(XMIT_BYTES, "xmit_bytes", INTEGER, "bytes") \
	X(XMIT_CONSTRAINT_ERRORS, "xmit_constraint_errors", INTEGER, "") \
	X(XMIT_DISCARDS, "xmit_discards", INTEGER, "") \
	X(XMIT_ERRORS, "xmit_errors", INTEGER, "") \
	X(XMIT_PACKETS, "xmit_packets", INTEGER, "") \
	X(XMIT_WAIT, "xmit_wait", INTEGER, "")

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
	KIND_DEVICE_WORK,
	KIND_DEVICE_EVENT,
	KIND_GPU,
	KIND_GPU_PROCESS,
	KIND_PORT,
	KIND_CPU,
	KIND_MEMORY,
	KIND_PRESSURE,
	KIND_NETWORK,
	KIND_DISK,
	KIND_FILESYSTEM,
	KIND_NFS,
	KIND_OVERHEAD,
	KIND_THINNED,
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

/* KIND_COUNT where there is none. */
enum kind_id kind_named(const char *name);
