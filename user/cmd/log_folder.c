/* The daemon's files in their folder: naming, opening and removing them. */
#include "cmd/log_folder.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "cmd/output_name.h"
#include "model/alloc.h"
#include "model/clock.h"
#include "model/message.h"

#define MAX_LINKS 16
#define MAX_NAME_TRIES 1000
#define EXTENSION ".jsonl"
#define HEADER_START "{\"kind\":\"header\""
#define SAFELY (O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)

static bool is_folder(const char *pattern, const char *host)
{
	char *path = output_name(pattern, host, 0);
	struct stat status;
	bool answer = (*path && path[strlen(path) - 1] == '/') ||
		      (!stat(path, &status) && S_ISDIR(status.st_mode));

	free(path);
	return answer;
}

static char *complete(const char *pattern, const char *host, bool timed)
{
	size_t stem = strlen(pattern);

	if (is_folder(pattern, host))
		return alloc_printf("%s%sstepscope-%%h-%%t" EXTENSION, pattern,
				    pattern[stem - 1] == '/' ? "" : "/");
	if (!timed || output_name_time(pattern))
		return alloc_string(pattern);
	if (stem > strlen(EXTENSION) && !strcmp(pattern + stem - strlen(EXTENSION), EXTENSION))
		stem -= strlen(EXTENSION);
	return alloc_printf("%.*s-%%t" EXTENSION, (int)stem, pattern);
}

void log_folder_init(struct log_folder *folder, const char *pattern, const char *host, bool timed)
{
	char *whole = complete(pattern, host, timed), *slash = strrchr(whole, '/');
	char *name = slash ? slash + 1 : whole, *time = (char *)output_name_time(name);

	*folder = (struct log_folder){ .suffix = time ? output_name(time + 2, host, 0) : NULL };
	if (time)
		*time = '\0';
	folder->prefix = output_name(name, host, 0);
	*name = '\0';
	folder->path = output_name(slash ? whole : "./", host, 0);
	free(whole);
}

void log_folder_clear(struct log_folder *folder)
{
	free(folder->path);
	free(folder->prefix);
	free(folder->suffix);
}

/* Replaces `*path`, of which `rest` is still to be walked, by where the link leads. */
static int follow(int link, const struct stat *status, char **path, char **rest)
{
	char target[PATH_MAX];
	ssize_t length = readlinkat(link, "", target, sizeof(target));

	if (length < 0 || (status->st_uid && status->st_uid != geteuid()))
		return -ELOOP;

	char *longer = alloc_printf("%.*s/%s", (int)length, target, *rest ?: "");

	free(*path);
	*path = *rest = longer;
	return 0;
}

/* Follows only the links of root and of this user. */
static int open_folder(const struct log_folder *folder)
{
	char *path = alloc_string(folder->path), *rest = path;
	int at = open(".", O_PATH | O_CLOEXEC), error = 0, links = 0;

	while (rest && *rest && !error) {
		bool from_root = rest == path && *rest == '/';
		const char *name = strsep(&rest, "/");
		int next = openat(at,
				  from_root ? "/"
				  : *name   ? name
					    : ".",
				  O_PATH | O_NOFOLLOW | O_CLOEXEC);
		struct stat status;

		if (next < 0)
			error = -errno;
		else if (!fstat(next, &status) && S_ISLNK(status.st_mode))
			error = ++links > MAX_LINKS ? -ELOOP : follow(next, &status, &path, &rest);
		else if (at < 0)
			at = dup(next);
		else
			dup3(next, at, O_CLOEXEC);
		if (next >= 0)
			close(next);
	}
	free(path);
	if (error && at >= 0)
		close(at);
	return error ?: at;
}

static bool is_own(const struct stat *status)
{
	return S_ISREG(status->st_mode) && status->st_uid == geteuid();
}

static int open_existing(int at, const char *name)
{
	struct stat status;

	/* First without opening it, which for a device could have an effect. */
	if (!fstatat(at, name, &status, AT_SYMLINK_NOFOLLOW) && !is_own(&status))
		return -ELOOP;

	int fd = openat(at, name, O_RDWR | O_APPEND | SAFELY);

	if (fd < 0)
		return -errno;
	if (!fstat(fd, &status) && is_own(&status) && status.st_nlink == 1)
		return fd;
	close(fd);
	return -ELOOP;
}

static char *next_name(struct log_folder *folder)
{
	if (!folder->suffix)
		return alloc_string(folder->prefix);
	folder->latest_ns = MAX(clock_ns(CLOCK_REALTIME), folder->latest_ns + NS_PER_MS);

	char *time = output_name("%t", "", folder->latest_ns);
	char *name = alloc_printf("%s%s%s", folder->prefix, time, folder->suffix);

	free(time);
	return name;
}

int log_folder_open(struct log_folder *folder, char **name, bool *created)
{
	int at = open_folder(folder), fd = -EEXIST;

	if (at < 0)
		return at;
	for (int tries = 0; fd == -EEXIST && tries < MAX_NAME_TRIES; tries++) {
		*name = next_name(folder);
		/* It holds other users' command names and addresses. */
		fd = openat(at, *name, O_RDWR | O_APPEND | O_CREAT | O_EXCL | SAFELY, 0600);
		*created = fd >= 0;
		if (fd < 0)
			fd = errno == EEXIST && !folder->suffix ? open_existing(at, *name) : -errno;
		if (fd < 0) {
			free(*name);
			*name = NULL;
		}
	}
	close(at);
	return fd;
}

bool log_folder_holds(const struct log_folder *folder, const char *name, int fd)
{
	char *path = alloc_printf("%s%s", folder->path, name);
	struct stat named, open;
	bool same = !lstat(path, &named) && !fstat(fd, &open) && named.st_dev == open.st_dev &&
		    named.st_ino == open.st_ino;

	free(path);
	return same;
}

void log_folder_remove(const struct log_folder *folder, const char *name)
{
	int at = open_folder(folder);

	if (at < 0)
		return;
	unlinkat(at, name, 0);
	close(at);
}

static bool has_own_name(const struct log_folder *folder, const char *name)
{
	if (strncmp(name, folder->prefix, strlen(folder->prefix)) != 0)
		return false;
	name += strlen(folder->prefix);
	for (const char *shape = OUTPUT_TIME_SHAPE; *shape; shape++, name++)
		if (*shape == '0' ? !isdigit((unsigned char)*name) : *name != *shape)
			return false;
	return !strcmp(name, folder->suffix);
}

/* Only a daemon's header has a part, which tells its files from those of `record`. */
static bool has_own_header(int at, const char *name)
{
	char start[512] = "";
	int fd = openat(at, name, O_RDONLY | SAFELY);

	if (fd < 0)
		return false;

	bool readable = read(fd, start, sizeof(start) - 1) > 0;

	close(fd);
	return readable && !strncmp(start, HEADER_START, strlen(HEADER_START)) &&
	       strstr(start, "\",\"part\":");
}

static bool is_among(const char *name, const char *const *names)
{
	while (*names && strcmp(*names, name) != 0)
		names++;
	return *names;
}

static bool is_beyond(struct retention limits, struct retention used)
{
	return (limits.files && used.files > limits.files) ||
	       (limits.bytes && used.bytes > limits.bytes) ||
	       (limits.age_ns && used.age_ns > limits.age_ns);
}

void log_folder_prune(struct log_folder *folder, struct retention limits, const char *const *in_use)
{
	if (!folder->suffix || !(limits.files || limits.bytes || limits.age_ns))
		return;

	struct retention used = { 0 };
	struct dirent **entries = NULL;
	int at = open_folder(folder);
	int count = at < 0 ? 0 : scandirat(at, ".", &entries, NULL, alphasort);

	while (count-- > 0) {
		const char *name = entries[count]->d_name;
		struct stat status;

		if (has_own_name(folder, name) &&
		    !fstatat(at, name, &status, AT_SYMLINK_NOFOLLOW) && is_own(&status) &&
		    has_own_header(at, name)) {
			used.files++;
			used.bytes += (uint64_t)status.st_size;
			used.age_ns = clock_ns(CLOCK_REALTIME) - status.st_mtim.tv_sec * NS_PER_S -
				      status.st_mtim.tv_nsec;
			if (is_beyond(limits, used) && !is_among(name, in_use) &&
			    unlinkat(at, name, 0) < 0 && errno != ENOENT && !folder->warned) {
				message("cannot remove %s%s: %s; check the folder's permissions",
					folder->path, name, strerror(errno));
				folder->warned = true;
			}
		}
		free(entries[count]);
	}
	free(entries);
	if (at >= 0)
		close(at);
}

const char *log_folder_error(int error)
{
	if (error == EBUSY)
		return "another trace or daemon is writing it";
	return error == ELOOP ? "it is a link, or not a plain file of this user's"
			      : strerror(error);
}
