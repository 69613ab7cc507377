/* Totals of the InfiniBand and RoCE ports, per host and port. */
#pragma once

#include "analysis/tally.h"

struct port_total {
	struct entry entry; /* name (of the host), device, port: counters, and the latest state */
	uint64_t xmit_ns, rcv_ns; /* the time that the counts of bytes cover */
	double rated_ns, busy_ns; /* that which utilization covers, and the same weighted by it */
	double peak_utilization;
	bool was_active, was_inactive;
};

void ports_init(struct tally *ports);
void ports_add(struct tally *ports, const struct row *row);
