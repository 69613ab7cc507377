/* Writes a device_node row for each GPU and RDMA adapter of each process, once. */
#pragma once

#include "bpf/numa.h"
#include "source/ioctl/devices.h"
#include "source/trace.h"

struct open_devices *open_devices_new(struct trace *trace);
void open_devices_free(struct open_devices *open);

/* Both take any device, and pass over those of other kinds. It must last until the end. */
void open_devices_add(struct open_devices *open, struct process *process,
		      const struct device *device);
void open_devices_found(struct open_devices *open, struct process *process,
			const struct device_record *record);

/* Writes the rows whose devices have been found since. */
void open_devices_collect(struct open_devices *open);
/* Waits a while for the rest, and then writes them without a place. */
void open_devices_conclude(struct open_devices *open);

void open_devices_forget(struct open_devices *open, const struct process *process);
