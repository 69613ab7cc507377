/* How busy each GPU was, when it was throttled, and which process used it. */
#pragma once

#include "analysis/interner.h"
#include "model/row.h"

/* Times are by the host's own clock. */
struct throttling {
	int64_t from_ns, to_ns;
	double clock_hz;
	const char *reasons;
};

struct gpu_history {
	const char *device;
	/* Sums over the readings at which it was not idle. */
	double utilization, utilization_readings, clock_hz, clock_readings;
	struct throttling *spans; /* by time */
	size_t span_count, span_capacity;
};

/* All zeros is empty. */
struct gpu_histories {
	struct interner texts, devices, users;
	size_t span_count;
};

void gpu_histories_clear(struct gpu_histories *histories);

/* Takes gpu and gpu_process rows. `hosts` scales the memory that it may use. */
void gpu_histories_add(struct gpu_histories *histories, const struct row *row, size_t hosts);

/* The GPU on which the process had the most memory, or else the recording's only one; or NULL. */
const struct gpu_history *gpu_histories_find(const struct gpu_histories *histories,
					     const char *recording, int64_t pid);

/* These take NULL. The mean while it was not idle, or NAN. */
double gpu_history_utilization(const struct gpu_history *gpu);
double gpu_history_clock_hz(const struct gpu_history *gpu);

/* The work, as time, that low clocks cost between two times on that host; and the lowest of them.
 */
double gpu_history_lost_ns(const struct gpu_history *gpu, int64_t from_ns, int64_t to_ns,
			   const struct throttling **worst);
