/* The rules about allocation and its cost, with thresholds. See findings.h and thresholds.h. */
#pragma once

/* clang-format off */
#define MEMORY_RULES(X) \
	X(refault) \
	X(growth) \
	X(tiny_allocations)

#define MEMORY_THRESHOLDS(X) \
	X(REFAULT, "refault", SHARE, 0.02, "the repeated faults' estimated share of the time") \
	X(REFAULT_BYTES, "refault.bytes", BYTES, 128 << 20, "memory touched anew, in all") \
	X(GROWTH, "growth", BYTES, 16 << 20, "steady growth after the warm-up") \
	X(GROWTH_TIME, "growth.time", TIME, 30e9, "how long a job without steps has grown") \
	X(TINY_RATE, "tiny_allocations", COUNT, 100000, "a line's blocks a second, without the probes' time") \
	X(TINY_SIZE, "tiny_allocations.size", BYTES, 512, "their mean size, at most")
/* clang-format on */
