/* Members of the JSON summary that have files of their own. NULL leaves one out. */
#pragma once

#include "analysis/totals.h"

json_t *json_cluster(const struct totals *totals);
json_t *json_bandwidth(const struct totals *totals);
json_t *json_ports(const struct totals *totals);
json_t *json_fabric(const struct totals *totals);
