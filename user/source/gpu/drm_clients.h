/* A DRM device's use per process, from fdinfo as the kernel's drm-usage-stats.rst describes it. */
#pragma once

#include "source/gpu/drm_holders.h"
#include "source/gpu/vendor.h"

/* The clients of one device at its last reading. Start from zeroes. */
struct drm_clients {
	struct drm_client *items;
	size_t count, capacity;
	int64_t time_ns;
};

void drm_clients_clear(struct drm_clients *clients);

/*
 * Reads those `files` that belong to the device, and adds their processes to `reading`. Returns
 * the share that all kept the device busy since the last call, or NAN where that is not known.
 */
double drm_clients_read(struct drm_clients *clients, const char *root, const char *pci_address,
			const struct drm_files *files, int64_t now_ns, struct gpu_reading *reading);
