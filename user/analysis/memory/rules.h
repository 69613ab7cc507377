/* The rules about allocation and its cost, and their thresholds. See findings.h and thresholds.h.
 */
#pragma once

/* clang-format off */
#define MEMORY_RULES(X)

#define MEMORY_THRESHOLDS(X)
/* clang-format on */
