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
#define COLUMNS(X)                                                  \
	X(BACKING, "backing", TEXT, "")                             \
	X(BOUNDARY, "boundary", TEXT, "")                           \
	X(BUSY_NS, "busy_ns", INTEGER, "ns")                        \
	X(BYTES, "bytes", INTEGER, "bytes")                         \
	X(CALLS, "calls", INTEGER, "")                              \
	X(CAUSE, "cause", TEXT, "")                                 \
	X(CGROUP, "cgroup", TEXT, "")                               \
	X(CMD, "cmd", HEX, "")                                      \
	X(COMM, "comm", TEXT, "")                                   \
	X(COMMAND_LINE, "command_line", ARRAY, "")                  \
	X(CONTAINER, "container", TEXT, "")                         \
	X(CONTAINER_NAME, "container_name", TEXT, "")               \
	X(COUNT_LOST, "count", INTEGER, "")                         \
	X(CPU_NODE, "cpu_node", INTEGER, "")                        \
	X(CPU_NS, "cpu_ns", INTEGER, "ns")                          \
	X(CPUS, "cpus", TEXT, "")                                   \
	X(DEVICE, "device", TEXT, "")                               \
	X(DRIVER, "driver", TEXT, "")                               \
	X(DURATION_NS, "duration_ns", INTEGER, "ns")                \
	X(END, "end", HEX, "")                                      \
	X(ERRORS, "errors", INTEGER, "")                            \
	X(ESTIMATED, "estimated", BOOLEAN, "")                      \
	X(EXIT_STATUS, "exit_status", INTEGER, "")                  \
	X(FAULTS, "faults", INTEGER, "")                            \
	X(FIRST_TOUCH_BYTES, "first_touch_bytes", INTEGER, "bytes") \
	X(FORMAT, "format", INTEGER, "")                            \
	X(HISTOGRAM, "histogram", HISTOGRAM, "ns")                  \
	X(INTERRUPTED, "interrupted", INTEGER, "")                  \
	X(INTERVAL_NS, "interval_ns", INTEGER, "ns")                \
	X(IOCTLS, "ioctls", INTEGER, "")                            \
	X(JOB, "job", TEXT, "")                                     \
	X(KERNEL, "kernel", TEXT, "")                               \
	X(KEY, "key", INTEGER, "")                                  \
	X(LAUNCHES, "launches", INTEGER, "")                        \
	X(LOCAL_RANK, "local_rank", INTEGER, "")                    \
	X(LOST, "lost", INTEGER, "")                                \
	X(MAPPINGS, "mappings", INTEGER, "")                        \
	X(MAX_NS, "max_ns", INTEGER, "ns")                          \
	X(MEMORY_BYTES, "memory_bytes", INTEGER, "bytes")           \
	X(MESSAGE, "message", TEXT, "")                             \
	X(MIN_NS, "min_ns", INTEGER, "ns")                          \
	X(MOVED_FROM, "moved_from", INTEGER, "")                    \
	X(NAME, "name", TEXT, "")                                   \
	X(NODE, "node", INTEGER, "")                                \
	X(NS_PID, "ns_pid", INTEGER, "")                            \
	X(OP, "op", TEXT, "")                                       \
	X(ORIGIN, "origin", TEXT, "")                               \
	X(OTHER, "other", BOOLEAN, "")                              \
	X(PAGE_NODE, "page_node", INTEGER, "")                      \
	X(PAGE_SIZE, "page_size", INTEGER, "bytes")                 \
	X(PARENT_KEY, "parent_key", INTEGER, "")                    \
	X(PARTIAL, "partial", BOOLEAN, "")                          \
	X(PEAK_MEMORY_BYTES, "peak_memory_bytes", INTEGER, "bytes") \
	X(PHASE, "phase", TEXT, "")                                 \
	X(PID, "pid", INTEGER, "")                                  \
	X(PINNED, "pinned", BOOLEAN, "")                            \
	X(POD, "pod", TEXT, "")                                     \
	X(POD_NAMESPACE, "pod_namespace", TEXT, "")                 \
	X(RANK, "rank", INTEGER, "")                                \
	X(REASON, "reason", TEXT, "")                               \
	X(RECORDING, "recording", TEXT, "")                         \
	X(REGION, "region", INTEGER, "")                            \
	X(REMOTE_BYTES, "remote_bytes", INTEGER, "bytes")           \
	X(RETURNS, "returns", INTEGER, "")                          \
	X(SOURCE, "source", TEXT, "")                               \
	X(SOURCES, "sources", ARRAY, "")                            \
	X(START, "start", HEX, "")                                  \
	X(START_NS, "start_ns", INTEGER, "ns")                      \
	X(STEP, "step", INTEGER, "")                                \
	X(STEPS, "steps", INTEGER, "")                              \
	X(TARGET, "target", TEXT, "")                               \
	X(TID, "tid", INTEGER, "")                                  \
	X(TOTAL_NS, "total_ns", INTEGER, "ns")                      \
	X(UNFINISHED, "unfinished", INTEGER, "")                    \
	X(UNIT, "unit", TEXT, "")                                   \
	X(UNTIMED, "untimed", INTEGER, "")                          \
	X(WORLD_SIZE, "world_size", INTEGER, "")                    \
	X(VERSION, "version", TEXT, "")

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
	KIND_REGION,
	KIND_FIRST_TOUCH,
	KIND_MAPPED_EXISTING,
	KIND_RESIDENT,
	KIND_MAPPING,
	KIND_IOCTL,
	KIND_STEP,
	KIND_LAUNCH,
	KIND_RANGE,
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
