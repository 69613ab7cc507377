/* Finds the processes that have a DRM device open, without listing every one's files each time. */
#include "source/gpu/drm_holders.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "model/alloc.h"
#include "model/clock.h"
#include "model/table.h"

#define DRM_FOLDER "/dev/dri/"
#define MOST_FDS 65536
#define MOST_DRM_FILES 256 /* of a process */

/* The devices' threads, which wake together, share one scan. */
#define FRESH_NS (200 * NS_PER_MS)
/* A process's files are listed when it is new, and again whenever its age has doubled, up to: */
#define LONGEST_PAUSE_NS (60 * NS_PER_S)
/* From Linux 6.2, stat() gives their number, which mostly tells whether a listing is worth it. */
#define CHANGED_PAUSE_NS (2 * NS_PER_S)
#define UNCHANGED_PAUSE_NS (600 * NS_PER_S)

struct holder {
	int pid;
	ino_t inode; /* tells a reused PID */
	int64_t found_ns, listed_ns, seen_ns;
	off_t open_files;
	bool empty; /* as kernel threads are, which are most of a large host's processes */
	struct drm_files files;
	UT_hash_handle hh;
};

struct drm_holders {
	pthread_mutex_t lock;
	char *proc;
	struct holder *table;
	int64_t scanned_ns;
	struct drm_files all;
};

struct drm_holders *drm_holders_new(const char *root)
{
	struct drm_holders *holders = alloc_zeroed(1, sizeof(*holders));

	pthread_mutex_init(&holders->lock, NULL);
	holders->proc = alloc_printf("%s/proc", root);
	return holders;
}

static void drop_unseen(struct drm_holders *holders, int64_t since_ns)
{
	struct holder *holder, *next;

	HASH_ITER(hh, holders->table, holder, next) {
		if (holder->seen_ns >= since_ns)
			continue;
		HASH_REMOVE(holders->table, holder);
		free(holder->files.items);
		free(holder);
	}
}

void drm_holders_free(struct drm_holders *holders)
{
	drop_unseen(holders, INT64_MAX);
	free(holders->all.items);
	free(holders->proc);
	free(holders);
}

static void append(struct drm_files *to, const struct drm_files *from)
{
	for (size_t i = 0; i < from->count; i++)
		*ARRAY_PUSH(to->items, to->count, to->capacity) = from->items[i];
	to->denied |= from->denied;
}

/* Only the links are read: following one to a file on a dead server would hang. */
static void list_files(struct holder *holder, int proc, const char *path)
{
	int fd = openat(proc, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	struct drm_files *files = &holder->files;
	const struct dirent *entry;
	bool uses_kfd = false;

	files->count = 0;
	files->denied = fd < 0 && errno == EACCES;
	holder->empty = true;

	DIR *folder = fd < 0 ? NULL : fdopendir(fd);

	for (int i = 0; folder && i < MOST_FDS && (entry = readdir(folder)); i++) {
		char link[sizeof(DRM_FOLDER) - 1 + sizeof(files->items->node)] = "";

		if (entry->d_name[0] == '.')
			continue;
		holder->empty = false;
		if (readlinkat(fd, entry->d_name, link, sizeof(link) - 1) < 0)
			files->denied |= errno == EACCES;
		uses_kfd |= !strcmp(link, "/dev/kfd");
		if (strncmp(link, DRM_FOLDER, strlen(DRM_FOLDER)) != 0 ||
		    files->count == MOST_DRM_FILES)
			continue;

		struct drm_file *file = ARRAY_PUSH(files->items, files->count, files->capacity);

		file->pid = holder->pid;
		file->fd = (int)strtol(entry->d_name, NULL, 10);
		memcpy(file->node, link + strlen(DRM_FOLDER), sizeof(file->node));
	}
	for (size_t i = 0; i < files->count; i++)
		files->items[i].uses_kfd = uses_kfd;
	if (folder)
		closedir(folder);
	else if (fd >= 0)
		close(fd);
}

static void examine(struct holder *holder, int proc, int64_t now_ns)
{
	int64_t pause_ns = now_ns - holder->listed_ns;
	int64_t longest_ns =
		holder->open_files || holder->empty ? UNCHANGED_PAUSE_NS : LONGEST_PAUSE_NS;
	bool due = pause_ns >= MIN(holder->listed_ns - holder->found_ns, longest_ns);
	struct stat status = { 0 };
	char path[32];

	if (!due && (holder->empty || pause_ns < CHANGED_PAUSE_NS))
		return;
	snprintf(path, sizeof(path), "%d/fd", holder->pid);
	fstatat(proc, path, &status, 0);
	if (!due && status.st_size == holder->open_files)
		return;
	holder->open_files = status.st_size;
	holder->listed_ns = now_ns;
	list_files(holder, proc, path);
}

static void scan(struct drm_holders *holders, int64_t now_ns)
{
	DIR *proc = opendir(holders->proc);
	const struct dirent *entry;

	holders->all.count = 0;
	holders->all.denied = !proc;
	while (proc && (entry = readdir(proc))) {
		int pid = (int)strtol(entry->d_name, NULL, 10);
		struct holder *holder;

		if (pid <= 0)
			continue;
		HASH_FIND_INT(holders->table, &pid, holder);
		if (!holder) {
			holder = alloc_zeroed(1, sizeof(*holder));
			holder->pid = pid;
			HASH_ADD_INT(holders->table, pid, holder);
		}
		if (holder->inode != entry->d_ino)
			holder->found_ns = holder->listed_ns = now_ns;
		holder->inode = entry->d_ino;
		holder->seen_ns = now_ns;
		examine(holder, dirfd(proc), now_ns);
		append(&holders->all, &holder->files);
	}
	if (proc)
		closedir(proc);
	drop_unseen(holders, now_ns);
	holders->scanned_ns = now_ns;
}

struct drm_files drm_holders_list(struct drm_holders *holders, int64_t now_ns)
{
	struct drm_files files = { 0 };

	pthread_mutex_lock(&holders->lock);
	if (!holders->scanned_ns || now_ns - holders->scanned_ns >= FRESH_NS)
		scan(holders, now_ns);
	append(&files, &holders->all);
	pthread_mutex_unlock(&holders->lock);
	return files;
}
