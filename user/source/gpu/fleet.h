/* One vendor's devices as stepscope sees them: keeps their reader running, and judges its answers.
 */
#pragma once

#include <poll.h>

#include "source/gpu/vendor.h"
#include "source/trace.h"

struct fleet;

/* Starts the reader, which takes a first reading. */
struct fleet *fleet_new(struct trace *trace, const struct gpu_vendor *vendor);
void fleet_free(struct fleet *fleet);

/* Has every device read at that time, after starting the reader again if that is due. */
void fleet_order(struct fleet *fleet, int64_t due_ns);

/* Takes in what has arrived, and never waits. */
void fleet_receive(struct fleet *fleet);

/* Until when an answer to the latest order is worth waiting for; 0 if none is. */
int64_t fleet_deadline_ns(const struct fleet *fleet);
struct pollfd fleet_pollfd(const struct fleet *fleet);

/* Why it has no reader at the moment, or NULL. */
const char *fleet_failure(const struct fleet *fleet);

/* Writes rows and notes. */
void fleet_collect(struct fleet *fleet);
