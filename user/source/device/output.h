/* Where a process's results go. */
#pragma once

#include "source/device/host_span.h"

struct device_output {
	void *context;
	/* Each piece once. `call` is the collective to which it alone belongs, or NULL. */
	void (*work)(void *context, const struct work *work, const struct host_span *call);
	void (*range)(void *context, const struct host_span *range,
		      const struct device_figures *figures);
	/* The duration is negative for a call that shared its kernel. */
	void (*collective)(void *context, const struct host_span *call, int64_t duration_ns);
};
