/* The files from which a process runs code. */
#include "target/code.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "bpf/code.h"
#include "model/alloc.h"
#include "model/clock.h"
#include "probe/reopen.h"
#include "target/threads.h"

#define DELETED " (deleted)"
#define LIST_TRIES 4

static char *path_of(int fd)
{
	char link[32], path[PATH_MAX];

	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);

	ssize_t length = readlink(link, path, sizeof(path) - 1);
	size_t end = length < 0 ? 0 : (size_t)length, mark = strlen(DELETED);

	path[end] = '\0';
	if (end > mark && strcmp(path + end - mark, DELETED) == 0)
		path[end - mark] = '\0';
	return alloc_string(path);
}

/*
 * map_files leads to the mapped file without a path, so nothing that the job puts in that file's
 * place is followed. O_PATH keeps a mapped device from being opened.
 */
static int open_mapped(const struct code_mapping *mapping, struct stat *status)
{
	char path[96];
	int fd = -1;

	snprintf(path, sizeof(path), "/proc/%u/map_files/%" PRIx64 "-%" PRIx64, mapping->tid,
		 (uint64_t)mapping->start, (uint64_t)mapping->end);

	int handle = open(path, O_PATH | O_CLOEXEC);

	if (handle < 0)
		return -errno;
	errno = ENOEXEC;
	if (fstat(handle, status) == 0 && S_ISREG(status->st_mode))
		fd = reopen_to_read(handle);
	fd = fd < 0 ? -errno : fd;
	close(handle);
	return fd;
}

static bool add_range(struct code_files *files, const struct code_mapping *mapping)
{
	for (size_t i = files->count; i--;) {
		if (files->items[i].identity.inode != mapping->inode)
			continue;
		if (!code_files_at(files, mapping->start, &(uint64_t){ 0 }))
			*ARRAY_PUSH(files->ranges, files->range_count, files->range_capacity) =
				(struct code_range){ mapping->start, mapping->end,
						     mapping->first_page * (uint64_t)getpagesize(),
						     i };
		return true;
	}
	return false;
}

/* Returns false where the mapping has changed since it was listed. */
static bool add(struct code_files *files, const struct code_mapping *mapping)
{
	struct stat status = { 0 };

	files->thread = (pid_t)mapping->tid;
	if (add_range(files, mapping))
		return true;

	int fd = open_mapped(mapping, &status);

	if (fd < 0 && fd != -ENOENT && fd != -ESRCH && fd != -ENOEXEC)
		files->error = -fd;
	if (fd < 0)
		return fd != -ENOENT && fd != -ESRCH;
	*ARRAY_PUSH(files->items, files->count, files->capacity) = (struct code_file){
		.fd = fd,
		.path = path_of(fd),
		.identity = { mapping->inode, (uint64_t)status.st_size,
			      status.st_mtim.tv_sec * NS_PER_S + status.st_mtim.tv_nsec,
			      status.st_ctim.tv_sec * NS_PER_S + status.st_ctim.tv_nsec },
	};
	return add_range(files, mapping);
}

void code_files_list(struct code_files *files, struct bpf_program *lister, pid_t pid, uint32_t key)
{
	bool whole = false;

	*files = (struct code_files){ 0 };
	for (int try = 0; try < LIST_TRIES && !whole; try++) {
		struct code_mapping *mappings;
		ssize_t size = threads_iterate(lister, pid, (void **)&mappings);

		whole = true;
		files->thread = 0;
		for (ssize_t i = 0; i < size / (ssize_t)sizeof(*mappings); i++)
			if (mappings[i].key == key && !add(files, &mappings[i]))
				whole = false;
		free(mappings);
	}

	char *root = alloc_printf("/proc/%d/root", files->thread);

	files->root_fd = open(root, O_PATH | O_DIRECTORY | O_CLOEXEC);
	free(root);
}

const struct code_file *code_files_at(const struct code_files *files, uint64_t address,
				      uint64_t *offset)
{
	for (size_t i = files->range_count; i--;) {
		const struct code_range *range = &files->ranges[i];

		if (range->start <= address && address < range->end) {
			*offset = range->offset + (address - range->start);
			return &files->items[range->file];
		}
	}
	return NULL;
}

bool code_file_is_unchanged(const struct code_file *file)
{
	struct stat status;

	return fstat(file->fd, &status) == 0 && (uint64_t)status.st_size == file->identity.size &&
	       status.st_mtim.tv_sec * NS_PER_S + status.st_mtim.tv_nsec ==
		       file->identity.modified_ns;
}

void code_files_clear(struct code_files *files)
{
	for (size_t i = 0; i < files->count; i++) {
		close(files->items[i].fd);
		free(files->items[i].path);
	}
	free(files->items);
	free(files->ranges);
	if (files->root_fd >= 0)
		close(files->root_fd);
}
