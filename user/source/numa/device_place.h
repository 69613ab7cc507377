/* Finds where in the host a GPU or an RDMA adapter is plugged in. */
#pragma once

#include <stddef.h>

#include "source/ioctl/devices.h"

/* What is unknown is NULL, or -1. */
struct device_place {
	char *name, *pci_address, *cpus;
	int node;
};

/* Whether it stands for one piece of hardware, as a driver's control device does not. */
bool device_has_place(const struct device *device);

/* `root` is "" outside tests: the folder that holds proc and sys. */
struct device_place device_place_find(const char *root, const struct device *device);
void device_place_clear(struct device_place *place);

/* Stores the minor of the render node of each GPU on which a process has a kfd queue. */
size_t kfd_render_minors(const char *root, int pid, unsigned int *minors, size_t capacity);
