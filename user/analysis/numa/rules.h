/* The rules about NUMA placement, and their thresholds. See findings.h and thresholds.h. */
#pragma once

/* clang-format off */
#define NUMA_RULES(X) \
	X(remote_memory)

#define NUMA_THRESHOLDS(X)
/* clang-format on */
