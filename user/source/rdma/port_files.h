/* Reads a local port from its folder in sysfs. That asks the firmware, and so may hang. */
#pragma once

#include "source/rdma/port.h"

/* `folder` is like /sys/class/infiniband/mlx5_0/ports/1. What cannot be read is left unknown. */
void port_files_read(const char *folder, struct port_reading *reading);

/* Of that port's adapter, or 0. The kernel keeps it, so this does not ask the firmware. */
uint64_t port_files_guid(const char *folder);
