/* The rules about NUMA placement, and their thresholds. See findings.h and thresholds.h. */
#pragma once

/* The causes come before remote_memory, which may be their symptom. */
/* clang-format off */
#define NUMA_RULES(X) \
	X(wrong_device_node) \
	X(serial_first_touch) \
	X(unpinned_threads) \
	X(remote_memory)

#define NUMA_THRESHOLDS(X) \
	X(REMOTE_SHARE, "remote_memory", SHARE, 0.2, "the remote share of first touches or accesses") \
	X(REMOTE_BYTES, "remote_memory.bytes", BYTES, 16 << 20, "remote first touches, or a region used from afar") \
	X(REMOTE_SAMPLES, "remote_memory.samples", COUNT, 32, "remote accesses sampled") \
	X(REMOTE_SLOWDOWN, "remote_memory.slowdown", SHARE, 0.25, "for costs: the time added if all memory is remote") \
	X(SERIAL_BYTES, "serial_first_touch", BYTES, 16 << 20, "the memory that one thread initialised") \
	X(SERIAL_SHARE, "serial_first_touch.share", SHARE, 0.2, "the share of its use from other nodes") \
	X(UNPINNED_SHARE, "unpinned_threads", SHARE, 0.2, "the share of memory or accesses that suffers") \
	X(UNPINNED_BYTES, "unpinned_threads.bytes", BYTES, 16 << 20, "the memory that suffers") \
	X(DEVICE_SHARE, "wrong_device_node", SHARE, 0.8, "the share of memory off the device's node") \
	X(DEVICE_BYTES, "wrong_device_node.bytes", BYTES, 16 << 20, "the process's memory")
/* clang-format on */
