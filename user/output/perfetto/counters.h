/* The counter tracks of processes, hosts and their devices. */
#pragma once

#include "output/perfetto/places.h"

void timeline_add_counters(struct timeline *timeline, const struct row *scoped);
