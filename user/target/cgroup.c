/* Finds cgroups' folders. */
#include "target/cgroup.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <mntent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "model/alloc.h"
#include "model/message.h"

static int open_folder(const char *path)
{
	int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	struct statfs system;

	if (fd < 0)
		return -1;
	if (fstatfs(fd, &system) == 0 &&
	    (system.f_type == CGROUP2_SUPER_MAGIC || system.f_type == CGROUP_SUPER_MAGIC))
		return fd;
	close(fd);
	return -1;
}

static int open_below_mounts(const char *path, const char *type)
{
	FILE *mounts = setmntent("/proc/self/mounts", "re");
	struct mntent *mount;
	int fd = -1;

	while (mounts && fd < 0 && (mount = getmntent(mounts))) {
		if (strcmp(mount->mnt_type, type) != 0)
			continue;

		char *folder = alloc_printf("%s/%s", mount->mnt_dir, path);

		fd = open_folder(folder);
		free(folder);
	}
	if (mounts)
		endmntent(mounts);
	return fd;
}

int cgroup_open(const char *path)
{
	int fd = open_folder(path);

	if (fd < 0 && *path)
		fd = open_below_mounts(path, "cgroup2");
	if (fd < 0 && *path)
		fd = open_below_mounts(path, "cgroup");
	if (fd < 0)
		message("%s is not a cgroup; give a folder under /sys/fs/cgroup, or a path from "
			"/proc/PID/cgroup",
			path);
	return fd;
}
