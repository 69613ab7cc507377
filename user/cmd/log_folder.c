/* The daemon's files in their folder: naming, opening and removing them. */
#include "cmd/log_folder.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "cmd/output_name.h"
#include "cmd/safe_path.h"
#include "model/alloc.h"
#include "model/clock.h"
#include "model/message.h"

#define MAX_NAME_TRIES 1000
#define EXTENSION ".jsonl"
#define HEADER_START "{\"kind\":\"header\""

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

static int open_folder(const struct log_folder *folder)
{
	return safe_path_folder(folder->path, 0);
}

static bool is_own(const struct stat *status)
{
	return S_ISREG(status->st_mode) && safe_path_trusts(status->st_uid);
}

static int look_at(int at, const char *name, struct stat *status)
{
	int handle = safe_path_open_entry(at, name, O_PATH);
	int error = handle < 0 ? handle : fstat(handle, status) ? -errno : 0;

	if (handle >= 0)
		close(handle);
	return error;
}

/* Rotation goes by the name, so here not even a trusted link will do. */
static int open_existing(const struct log_folder *folder, int at, const char *name)
{
	char *path = alloc_printf("%s%s", folder->path, name);
	struct stat status = { 0 };
	struct safe_path found;
	int fd = safe_path_find(&found, path) ?: look_at(at, name, &status);

	if (!fd)
		fd = is_own(&status) && status.st_nlink == 1 && status.st_ino == found.status.st_ino
			     ? safe_path_open(&found, O_RDWR | O_APPEND | O_NONBLOCK)
			     : -ELOOP;
	safe_path_clear(&found);
	free(path);
	return fd;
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
		fd = safe_path_create(at, *name, O_RDWR | O_APPEND, 0600);
		*created = fd >= 0;
		if (fd == -EEXIST && !folder->suffix)
			fd = open_existing(folder, at, *name);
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
	safe_path_remove(at, name);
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
	int fd = safe_path_open_entry(at, name, O_RDONLY | O_NONBLOCK);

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

static void warn_once(struct log_folder *folder, const char *verb, const char *name, int error)
{
	if (!folder->warned)
		message("cannot %s %s%s: %s; check the folder's permissions", verb, folder->path,
			name, strerror(error));
	folder->warned = true;
}

void log_folder_prune(struct log_folder *folder, struct retention limits, const char *const *in_use)
{
	if (!folder->suffix || !(limits.files || limits.bytes || limits.age_ns))
		return;

	struct retention used = { 0 };
	struct dirent **entries = NULL;
	int at = open_folder(folder);
	int count = at < 0 ? 0 : safe_path_list(at, &entries);

	if (count < 0)
		warn_once(folder, "list", "", -count);
	while (count-- > 0) {
		const char *name = entries[count]->d_name;
		struct stat status = { 0 };

		if (has_own_name(folder, name) && !look_at(at, name, &status) && is_own(&status) &&
		    has_own_header(at, name)) {
			used.files++;
			used.bytes += (uint64_t)status.st_size;
			used.age_ns = clock_ns(CLOCK_REALTIME) - status.st_mtim.tv_sec * NS_PER_S -
				      status.st_mtim.tv_nsec;

			int error = is_beyond(limits, used) && !is_among(name, in_use)
					    ? -safe_path_remove(at, name)
					    : 0;

			if (error && error != ENOENT)
				warn_once(folder, "remove", name, error);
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
			      : safe_path_cause(error);
}
