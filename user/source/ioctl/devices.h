/* Recognises the device and the driver behind a device number. */
#pragma once

#include <stdbool.h>

/* Whose command numbers a device speaks. */
enum device_family {
	FAMILY_UNKNOWN,
	FAMILY_NVIDIA,
	FAMILY_UVM,
	FAMILY_KFD,
	FAMILY_DRM,
	FAMILY_UVERBS,
	FAMILY_ASCEND,
};

struct device {
	char *path;   /* "/dev/dri/renderD128", or "char:MAJOR:MINOR" where it has no known name */
	char *driver; /* "nvidia", "nvidia-uvm", "kfd", "vgem", "uverbs", "ascend"...; or NULL */
	enum device_family family;
	unsigned int major, minor;
};

struct devices;

/* `root` is "" outside tests: the folder that holds proc, sys and dev. */
struct devices *devices_new(const char *root);
void devices_free(struct devices *devices);

/* Never NULL; the result lives as long as `devices`. */
const struct device *devices_find(struct devices *devices, bool block, unsigned int major,
				  unsigned int minor);
