/* The one way to a file that stepscope writes. Each step starts from the last one's descriptor. */
#include "cmd/safe_path.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/capability.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "model/alloc.h"
#include "target/login.h"

#define MAX_LINKS 40

/* A system call's result or -errno. NFS takes root for nobody, but serves the invoker. */
#define AS_ROOT_OR_INVOKER(call)                                                        \
	({                                                                              \
		int result_ = (call);                                                   \
		if (result_ < 0 && is_denial(errno) && login_borrow(login_invoker())) { \
			result_ = (call);                                               \
			login_give_back();                                              \
		}                                                                       \
		result_ < 0 ? -errno : result_;                                         \
	})

struct walk {
	struct safe_path *at;
	char *path, *rest;
	int links;
	mode_t folder_mode;
	bool is_confined; /* to what the invoker may write */
};

static bool follows_team_links;

static bool is_denial(int error)
{
	return error == EACCES || error == EPERM;
}

/* In a user namespace, root's files have another ID. */
static bool is_root_or_self(uid_t owner)
{
	struct stat top;

	return !owner || owner == geteuid() || (!stat("/", &top) && owner == top.st_uid);
}

bool safe_path_trusts(uid_t owner)
{
	return is_root_or_self(owner) || (login_invoker() && owner == login_invoker()->uid);
}

void safe_path_allow_team_links(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct own[_LINUX_CAPABILITY_U32S_3];

	follows_team_links = geteuid() && !syscall(SYS_capget, &header, own) && !own[0].effective &&
			     !own[1].effective;
}

static int look_at_folder(const struct safe_path *at, struct stat *folder)
{
	return AS_ROOT_OR_INVOKER(fstatat(at->folder, "", folder, AT_EMPTY_PATH));
}

static bool is_team_link(const struct safe_path *at)
{
	struct stat folder;

	return follows_team_links && !look_at_folder(at, &folder) && !(folder.st_mode & S_IWOTH);
}

/* Who owns a folder can give any link in it the name that stepscope is about to write. */
static bool is_invokers_link(const struct safe_path *at)
{
	struct stat folder;

	return !is_root_or_self(at->status.st_uid) ||
	       (login_invoker() && !look_at_folder(at, &folder) &&
		!is_root_or_self(folder.st_uid) && folder.st_uid == login_invoker()->uid);
}

/* A recording is handed to the invoker, so the right to write a file is not enough. */
static int check_invoker_may_write(int handle)
{
	struct stat status;

	if (!login_borrow(login_invoker()))
		return -REFUSED_BEYOND_INVOKER;

	int result =
		faccessat(handle, "", W_OK, AT_EMPTY_PATH | AT_EACCESS) ?: fstat(handle, &status);

	login_give_back();
	if (result)
		return -REFUSED_BEYOND_INVOKER;
	return (S_ISREG(status.st_mode) || S_ISLNK(status.st_mode)) &&
			       status.st_uid != login_invoker()->uid
		       ? -REFUSED_FOREIGN_FILE
		       : 0;
}

/* A name that comes back is a new entry, so the handle's stays marked. */
static bool has_lost_its_name(int handle)
{
	static const char mark[] = " (deleted)";
	char link[32], path[PATH_MAX + sizeof(mark)];

	snprintf(link, sizeof(link), "/proc/self/fd/%d", handle);

	ssize_t start = readlink(link, path, sizeof(path)) - (ssize_t)strlen(mark);

	return start > 0 && !memcmp(path + start, mark, strlen(mark));
}

/* A hard link has no owner of its own: whoever may write in the folder may have made it. */
static int check_names(const struct safe_path *at)
{
	struct stat folder;

	if (S_ISDIR(at->status.st_mode))
		return 0;
	/* A hard link that was taken away for the moment of the count would not be in it. */
	if (at->status.st_nlink < 2)
		return has_lost_its_name(at->handle) ? -REFUSED_SWAPPED : 0;
	if (look_at_folder(at, &folder) || !safe_path_trusts(folder.st_uid) ||
	    folder.st_mode & (S_IWGRP | S_IWOTH))
		return -REFUSED_HARD_LINK;
	return is_root_or_self(folder.st_uid) ? 0 : check_invoker_may_write(at->handle);
}

static int look(struct safe_path *at, int flags)
{
	if (at->handle >= 0)
		close(at->handle);

	int fd = AS_ROOT_OR_INVOKER(openat(at->folder, at->name, O_PATH | O_CLOEXEC | flags));

	at->handle = fd < 0 ? -1 : fd;
	return fd < 0 ? fd : AS_ROOT_OR_INVOKER(fstat(fd, &at->status));
}

static int make_folder(const struct walk *walk)
{
	const struct safe_path *at = walk->at;
	int error = EACCES;

	if (login_borrow(login_invoker())) {
		error = mkdirat(at->folder, at->name, walk->folder_mode) ? errno : 0;
		login_give_back();
	}
	if (is_denial(error) && walk->is_confined)
		return -REFUSED_BEYOND_INVOKER;
	if (is_denial(error))
		error = mkdirat(at->folder, at->name, walk->folder_mode) ? errno : 0;
	return error == EEXIST ? 0 : -error;
}

/* Puts where the link leads before the rest of the path. */
static int follow(struct walk *walk)
{
	struct safe_path *at = walk->at;
	char target[PATH_MAX];
	struct statfs system;

	if (++walk->links > MAX_LINKS)
		return -ELOOP;
	if (!is_team_link(at)) {
		if (!safe_path_trusts(at->status.st_uid))
			return -REFUSED_FOREIGN_LINK;
		if (check_names(at))
			return at->status.st_nlink < 2 ? -REFUSED_SWAPPED : -REFUSED_HARD_LINK;
		walk->is_confined |= is_invokers_link(at);
	}
	/* These lead to a file that is open, and their text may name none. */
	if (!fstatfs(at->handle, &system) && system.f_type == PROC_SUPER_MAGIC) {
		at->is_descriptor = true;
		return look(at, 0);
	}

	int length = AS_ROOT_OR_INVOKER((int)readlinkat(at->handle, "", target, sizeof(target)));

	if (length < 0)
		return length;

	char *longer =
		alloc_printf("%.*s%s%s", length, target, walk->rest ? "/" : "", walk->rest ?: "");

	free(walk->path);
	walk->path = walk->rest = longer;
	close(at->handle);
	at->handle = -1;
	return 0;
}

static int step(struct walk *walk)
{
	struct safe_path *at = walk->at;
	bool from_root = walk->rest == walk->path && *walk->rest == '/';
	const char *name = strsep(&walk->rest, "/");

	if (at->handle >= 0) {
		close(at->folder);
		at->folder = at->handle;
		at->handle = -1;
	}
	free(at->name);
	at->name = alloc_string(from_root ? "/" : *name ? name : ".");
	at->is_descriptor = false;

	/* Only the wish for a folder makes the kernel mount an automounted one. */
	int error = walk->rest ? look(at, O_NOFOLLOW | O_DIRECTORY) : -ENOTDIR;

	if (error == -ENOENT && walk->folder_mode)
		error = make_folder(walk) ?: -ENOTDIR;
	if (error == -ENOTDIR)
		error = look(at, O_NOFOLLOW);
	if (error)
		return error == -ENOENT && !walk->rest ? 0 : error;
	return S_ISLNK(at->status.st_mode) ? follow(walk) : 0;
}

static int walk_to(struct safe_path *found, const char *path, mode_t folder_mode)
{
	struct walk walk = { .at = found, .path = alloc_string(path), .folder_mode = folder_mode };
	int error = *path ? 0 : -ENOENT;

	memset(found, 0, sizeof(*found));
	found->folder = AT_FDCWD;
	found->handle = -1;
	walk.rest = walk.path;
	while (walk.rest && !error)
		error = step(&walk);
	free(walk.path);
	if (!error && found->folder == AT_FDCWD) {
		found->folder = AS_ROOT_OR_INVOKER(open(".", O_PATH | O_CLOEXEC));
		error = found->folder < 0 ? found->folder : 0;
	}
	if (error || !walk.is_confined)
		return error;
	return check_invoker_may_write(found->handle >= 0 ? found->handle : found->folder);
}

int safe_path_find(struct safe_path *found, const char *path)
{
	return walk_to(found, path, 0);
}

void safe_path_clear(struct safe_path *found)
{
	if (found->folder >= 0)
		close(found->folder);
	if (found->handle >= 0)
		close(found->handle);
	free(found->name);
	found->name = NULL;
	found->folder = found->handle = -1;
}

int safe_path_folder(const char *path, mode_t mode)
{
	char *inside = alloc_printf("%s%s", path, *path ? "/" : "");
	struct safe_path found;
	int fd = walk_to(&found, inside, mode);

	if (!fd) {
		fd = found.handle >= 0 ? found.handle : -ENOENT;
		found.handle = -1;
	}
	safe_path_clear(&found);
	free(inside);
	return fd;
}

int safe_path_open_entry(int folder, const char *name, int flags)
{
	return AS_ROOT_OR_INVOKER(openat(folder, name, flags | O_NOFOLLOW | O_NOCTTY | O_CLOEXEC));
}

static int open_checked(const struct safe_path *found, int flags)
{
	/* Only root can make a device. */
	if (!S_ISCHR(found->status.st_mode) && !S_ISDIR(found->status.st_mode) &&
	    !safe_path_trusts(found->status.st_uid))
		return -REFUSED_FOREIGN_FILE;
	return check_names(found) ?: safe_path_open_entry(found->folder, found->name, flags);
}

int safe_path_open(const struct safe_path *found, int flags)
{
	struct stat status;
	int fd = found->is_descriptor ? AS_ROOT_OR_INVOKER(openat(found->folder, found->name,
								  flags | O_NOCTTY | O_CLOEXEC))
				      : open_checked(found, flags);

	/* The handle keeps the inode's number from being used again. */
	if (fd < 0 ||
	    (!AS_ROOT_OR_INVOKER(fstat(fd, &status)) && status.st_dev == found->status.st_dev &&
	     status.st_ino == found->status.st_ino))
		return fd;
	close(fd);
	return -REFUSED_SWAPPED;
}

int safe_path_create(int folder, const char *name, int flags, mode_t mode)
{
	const struct login *invoker = login_invoker();
	int fd;

	flags |= O_CREAT | O_EXCL | O_CLOEXEC;
	if (login_borrow(invoker)) {
		fd = openat(folder, name, flags, mode);
		login_give_back();
		if (fd >= 0 || !is_denial(errno))
			return fd < 0 ? -errno : fd;
	}
	fd = openat(folder, name, flags, mode);
	if (fd < 0)
		return -errno;
	/* Some file systems have no owners. */
	if (invoker)
		(void)!fchown(fd, invoker->uid, invoker->gid);
	return fd;
}

int safe_path_open_or_create(struct safe_path *found, const char *path, int flags, mode_t mode,
			     bool *created)
{
	int fd = safe_path_find(found, path);

	*created = false;
	if (fd < 0)
		return fd;
	if (found->handle >= 0)
		return safe_path_open(found, flags);
	fd = safe_path_create(found->folder, found->name, flags, mode);
	*created = fd >= 0;
	if (fd != -EEXIST)
		return fd;
	/* Ranks that share one log start together. */
	safe_path_clear(found);
	fd = safe_path_find(found, path);
	if (fd < 0)
		return fd;
	return found->handle < 0 ? -REFUSED_SWAPPED : safe_path_open(found, flags);
}

int safe_path_list(int folder, struct dirent ***entries)
{
	return AS_ROOT_OR_INVOKER(scandirat(folder, ".", entries, NULL, alphasort));
}

int safe_path_rename(int folder, const char *from, const char *to)
{
	return AS_ROOT_OR_INVOKER(renameat(folder, from, folder, to));
}

int safe_path_remove(int folder, const char *name)
{
	return AS_ROOT_OR_INVOKER(unlinkat(folder, name, 0));
}

const char *safe_path_cause(int error)
{
	switch (error) {
	case REFUSED_FOREIGN_LINK:
		return "the path leads through another user's symbolic link";
	case REFUSED_FOREIGN_FILE:
		return "it is another user's file";
	case REFUSED_HARD_LINK:
		return "it is a hard link, in a folder where others can write";
	case REFUSED_BEYOND_INVOKER:
		return "a link of the user who ran sudo leads where that user cannot write";
	case REFUSED_SWAPPED:
		return "it was replaced while it was being opened";
	default:
		return strerror(error);
	}
}

const char *safe_path_remedy(int error, const char *usual)
{
	if (error == REFUSED_FOREIGN_LINK || error == REFUSED_BEYOND_INVOKER)
		return "if you mean the place that it leads to, give that path";
	return error >= REFUSED_FOREIGN_LINK ? "remove it, or choose another name" : usual;
}
