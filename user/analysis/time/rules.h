/* The rules about a step's time, and their thresholds. See findings.h and thresholds.h. */
#pragma once

/* clang-format off */
#define TIME_RULES(X)

#define TIME_THRESHOLDS(X)
/* clang-format on */
