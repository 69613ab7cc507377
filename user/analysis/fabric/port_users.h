/* Who was at work near a hot spot: counters do not say whose traffic they count. */
#pragma once

#include "analysis/findings.h"
#include "analysis/ports.h"

/* Adds the ranks, processes and collectives to the evidence and details of each spot's finding. */
void port_users_describe(const struct totals *totals, const struct hot_spot *const *spots,
			 struct finding *const *findings, size_t count);
