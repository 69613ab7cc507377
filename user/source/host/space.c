/* Asks one mounted file system for its size and its free space, which may take for ever. */
#include "source/host/space.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "model/alloc.h"

#define STACK_BYTES (64 << 10)

struct space *space_new(const struct mount *mount, const char *root)
{
	struct space *space = alloc_zeroed(1, sizeof(*space));

	space->path = alloc_printf("%s%s", root, mount->path);
	space->mount_number = mount->number;
	space->is_local = mount_is_local(mount);
	return space;
}

void space_free(void *data)
{
	free(((struct space *)data)->path);
	free(data);
}

/*
 * The kernel automounts a path's inner folders, but not the last one of an O_PATH open, unless that
 * does not exist yet. What is mounted is always cached.
 */
static int open_entry(int folder, const char *name)
{
	struct open_how how = { .flags = O_PATH | O_NOFOLLOW | O_CLOEXEC,
				.resolve = RESOLVE_CACHED };
	int fd = (int)syscall(SYS_openat2, folder, name, &how, sizeof(how));
	struct statfs around;

	if (fd >= 0)
		return fd;
	if (fstatfs(folder, &around) || around.f_type != AUTOFS_SUPER_MAGIC)
		return openat(folder, name, (int)how.flags);
	errno = ENOENT;
	return -1;
}

static int open_stepwise(const char *path)
{
	int fd = open("/", O_PATH | O_CLOEXEC);

	while (fd >= 0 && *(path += strspn(path, "/"))) {
		size_t length = strcspn(path, "/");
		char name[NAME_MAX + 1] = "";

		memcpy(name, path, length <= NAME_MAX ? length : 0);
		path += length;

		int next = open_entry(fd, name), error = errno;

		close(fd);
		fd = next;
		errno = error;
	}
	return fd;
}

static void ask(struct space *space)
{
	int fd = open_stepwise(space->path);
	struct statx status;

	if (fd < 0 || statx(fd, "", AT_EMPTY_PATH | AT_NO_AUTOMOUNT | AT_STATX_DONT_SYNC,
			    STATX_MNT_ID, &status))
		space->error = errno;
	else if (status.stx_mask & STATX_MNT_ID && status.stx_mnt_id != space->mount_number)
		space->error = ENOENT;
	else
		space->error = fstatfs(fd, &space->answer) ? errno : 0;
	if (fd >= 0)
		close(fd);
}

static int ask_apart(void *data)
{
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	close_range(0, ~0U, CLOSE_RANGE_UNSHARE);
	ask(data);
	return 0;
}

/*
 * Not even SIGKILL ends a thread whose request a FUSE server has taken, so stepscope could not
 * exit, and its probes would stay. A child that shares only the memory waits in its place.
 */
void space_read(void *data)
{
	struct space *space = data;
	_Alignas(16) char stack[STACK_BYTES];

	if (space->is_local) {
		ask(space);
		return;
	}
	space->error = EAGAIN;

	pid_t child = clone(ask_apart, stack + sizeof(stack), CLONE_VM | CLONE_VFORK | CLONE_FILES,
			    space);

	if (child > 0)
		waitpid(child, NULL, __WCLONE);
}
