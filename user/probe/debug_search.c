/* Looks for debug files without following a job's links out of its root, or opening its devices. */
#include "probe/debug_search.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "model/alloc.h"
#include "probe/reopen.h"

#define DEBUG_FOLDER "/usr/lib/debug"

static void start_by_build_id(struct debug_search *search, const struct inspected_file *file,
			      const char *build_id)
{
	size_t digits = strlen(build_id);

	search->file = file;
	if (digits > 2 && digits < NAME_MAX - strlen(".debug") &&
	    strspn(build_id, "0123456789abcdef") == digits)
		search->paths[search->count++] = alloc_printf(
			DEBUG_FOLDER "/.build-id/%.2s/%s.debug", build_id, build_id + 2);
}

void debug_search_start_shared(struct debug_search *search, const struct inspected_file *file,
			       const char *build_id, const char *link)
{
	const char *path = file->path, *below = strstr(link, "/.dwz/");

	start_by_build_id(search, file, build_id);
	if (link[0] == '/')
		search->paths[search->count++] = alloc_string(link);
	else if (below)
		search->paths[search->count++] = alloc_printf(DEBUG_FOLDER "%s", below);
	else if (*link && path[0] == '/')
		search->paths[search->count++] =
			alloc_printf("%.*s/%s", (int)(strrchr(path, '/') - path), path, link);
}

void debug_search_start(struct debug_search *search, const struct inspected_file *file,
			const char *build_id, const char *link)
{
	const char *path = file->path;
	char **paths = search->paths;
	int folder;

	start_by_build_id(search, file, build_id);
	if (!*link || strchr(link, '/') || path[0] != '/')
		return;
	folder = strrchr(path, '/') - path;
	paths[search->count++] = alloc_printf("%.*s/%s", folder, path, link);
	paths[search->count++] = alloc_printf("%.*s/.debug/%s", folder, path, link);
	paths[search->count++] = alloc_printf(DEBUG_FOLDER "%.*s/%s", folder, path, link);
}

void debug_search_clear(struct debug_search *search)
{
	for (size_t i = 0; i < search->count; i++)
		free(search->paths[i]);
	free(search->warning);
	*search = (struct debug_search){ 0 };
}

static const char *last_path(const struct debug_search *search)
{
	return search->paths[(search->tried - 1) % search->count];
}

void debug_search_reject(struct debug_search *search, const char *fault)
{
	if (!search->warning)
		search->warning = alloc_printf("the debug file %s %s", last_path(search), fault);
}

/* Returns an O_PATH descriptor, which wakes no driver and waits for no writer; or -errno. */
static int resolve(int root, const char *path, int flags, int rules)
{
	struct open_how how = {
		.flags = O_PATH | O_CLOEXEC | flags,
		.resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS | rules,
	};
	int fd, tries = 0;

	/* The kernel gives up on ".." if anything is renamed or mounted meanwhile. */
	do
		fd = syscall(SYS_openat2, root, path, &how, sizeof(how));
	while (fd < 0 && errno == EAGAIN && ++tries < 8);
	return fd < 0 ? -errno : fd;
}

static bool resolves(int root, const char *path, int flags)
{
	int fd = resolve(root, path, flags, 0);

	if (fd >= 0)
		close(fd);
	return fd >= 0;
}

/* Confined to the root, a link that points out of it leads nowhere. */
static bool ends_at_broken_link(int root, const char *path)
{
	char *start = alloc_string(path), *slash;
	bool broken;

	while (!resolves(root, start, O_NOFOLLOW) && (slash = strrchr(start, '/')))
		*slash = '\0';
	broken = *start && !resolves(root, start, 0);
	free(start);
	return broken;
}

/* Reading some of the kernel's files has effects, although they look regular. */
static bool is_kernel_file(int fd)
{
	struct statfs system;

	return fstatfs(fd, &system) != 0 || system.f_type == PROC_SUPER_MAGIC ||
	       system.f_type == SYSFS_MAGIC || system.f_type == DEBUGFS_MAGIC ||
	       system.f_type == TRACEFS_MAGIC;
}

static int open_regular(struct debug_search *search, int handle, bool only_public)
{
	struct stat status;
	int fd;

	if (fstat(handle, &status) != 0 || !S_ISREG(status.st_mode) || is_kernel_file(handle)) {
		debug_search_reject(search, "is not a regular file");
		return -1;
	}
	if (only_public && !(status.st_mode & S_IROTH)) {
		debug_search_reject(search, "on the host is not readable by all");
		return -1;
	}
	fd = reopen_to_read(handle);
	if (fd < 0)
		debug_search_reject(search, "cannot be opened");
	return fd;
}

static int open_in(struct debug_search *search, int root, bool only_public)
{
	const char *path = last_path(search);
	/* Most paths are missing and have no link on the way, which one call proves. */
	int fd, handle = resolve(root, path, 0, RESOLVE_NO_SYMLINKS);

	if (handle == -ELOOP) {
		handle = resolve(root, path, 0, 0);
		if (handle < 0 && ends_at_broken_link(root, path))
			debug_search_reject(search, "is behind a link that is broken or leads "
						    "out of the job's root");
	}
	if (handle < 0)
		return -1;
	fd = open_regular(search, handle, only_public);
	close(handle);
	return fd;
}

/* The job chose the path, so a file whose mode keeps it private is refused. */
static int open_on_host(struct debug_search *search)
{
	int root = open("/", O_PATH | O_CLOEXEC);
	int fd = open_in(search, root, true);

	close(root);
	return fd;
}

int debug_search_next(struct debug_search *search)
{
	int fd = -1;

	while (fd < 0 && search->tried < 2 * search->count) {
		if (search->tried++ >= search->count)
			fd = open_on_host(search);
		else if (search->file->root_fd >= 0)
			fd = open_in(search, search->file->root_fd, false);
	}
	return fd;
}
