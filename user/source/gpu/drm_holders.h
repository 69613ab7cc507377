/* Finds the processes that have a DRM device open, without listing every one's files each time. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct drm_file {
	int pid, fd;
	bool uses_kfd; /* its process runs ROCm's queues, which DRM's clocks do not see */
	char node[16]; /* card1 or renderD128 */
};

struct drm_files {
	struct drm_file *items; /* to free(); in the order of /proc, which is that of the PIDs */
	size_t count, capacity;
	bool denied; /* some process's files may not be listed */
};

struct drm_holders;

struct drm_holders *drm_holders_new(const char *root);
void drm_holders_free(struct drm_holders *holders);

/* Any thread may call it. It asks no driver, so a hung device does not hold it up. */
struct drm_files drm_holders_list(struct drm_holders *holders, int64_t now_ns);
