/* The limits at which rules fire, which --threshold can set. */
#pragma once

#include "analysis/memory/rules.h"
#include "analysis/numa/rules.h"
#include "analysis/time/rules.h"

/* X(identifier, name, unit, default, help) */
/* clang-format off */
#define THRESHOLDS(X) \
	X(HOT_PORT, "hot_port", SHARE, 0.85, "a port's utilisation") \
	X(IMBALANCE_HIGH, "port_imbalance.high", SHARE, 0.90, "the busy port's utilisation") \
	X(IMBALANCE_LOW, "port_imbalance.low", SHARE, 0.30, "its sibling's, at most") \
	X(PORT_CONGESTION, "port_congestion", COUNT, 100000, "ticks of transmit wait a second") \
	X(ROCE_CONGESTION, "port_congestion.roce", COUNT, 1000, "ECN marks or congestion notifications a second") \
	X(PORT_ERRORS, "port_errors", COUNT, 1, "new errors of a link, at both ends") \
	X(DEGRADED_LINK, "degraded_link", SHARE, 1, "a link's share of its best rate, below which it is named") \
	\
	X(STRAGGLER, "straggler", SHARE, 0.05, "a rank's lateness, as a share of the time") \
	\
	X(STUCK_COLLECTIVE, "stuck_collective", TIME, 2e9, "how long a call has waited") \
	TIME_THRESHOLDS(X) \
	MEMORY_THRESHOLDS(X) \
	NUMA_THRESHOLDS(X)
/* clang-format on */

enum threshold_id {
#define THRESHOLD_ID(identifier, name, unit, value, help) THRESHOLD_##identifier,
	THRESHOLDS(THRESHOLD_ID)
#undef THRESHOLD_ID
	THRESHOLD_COUNT
};

enum threshold_unit {
	THRESHOLD_IS_SHARE, /* 1 is the whole */
	THRESHOLD_IS_COUNT,
	THRESHOLD_IS_BYTES,
	THRESHOLD_IS_TIME, /* in ns */
};

struct threshold {
	const char *name;
	enum threshold_unit unit;
	double usual;
	const char *help;
};

struct thresholds {
	double values[THRESHOLD_COUNT];
};

extern const struct threshold threshold_list[THRESHOLD_COUNT];

struct thresholds thresholds_usual(void);
