/* Some processes, their descendants and the files from which they run code, from /proc alone. */
#include "target/mapped_files.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "model/alloc.h"
#include "probe/reopen.h"
#include "target/procfs.h"
#include "target/state_file.h"

static bool has_process(const struct mapped_files *files, long pid)
{
	for (size_t i = 0; i < files->process_count; i++)
		if (files->threads[i] == pid)
			return true;
	return false;
}

static void add_process(struct mapped_files *files, pid_t pid)
{
	if (pid == getpid() || has_process(files, pid))
		return;
	if (files->process_count < MAX_FAMILY)
		files->threads[files->process_count++] = pid;
	else
		files->has_more = true;
}

static void add_descendants(struct mapped_files *files)
{
	struct folder_list folders = { 0 };

	folder_list_add(&folders, "/proc");

	struct {
		pid_t pid, parent;
	} *all = alloc_zeroed(folders.count + 1, sizeof(*all));

	for (size_t i = 0; i < folders.count; i++) {
		all[i].pid = (pid_t)strtol(basename(folders.paths[i]), NULL, 10);
		all[i].parent = all[i].pid ? (pid_t)procfs_status_number(all[i].pid, "PPid") : -1;
	}
	for (size_t next = 0; next < files->process_count; next++)
		for (size_t i = 0; i < folders.count; i++)
			if (all[i].parent == files->threads[next])
				add_process(files, all[i].pid);
	free(all);
	folder_list_clear(&folders);
}

/* map_files takes a capability. A path does not, but may lead to another file by now. */
static int open_handle(pid_t thread, const char *line, const char *path, struct stat *status)
{
	char *rest;
	uint64_t start = strtoull(line, &rest, 16), end = strtoull(rest + 1, &rest, 16);
	char *link = alloc_printf("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, thread, start, end);
	int handle = open(link, O_PATH | O_CLOEXEC);
	bool by_path = handle < 0;

	free(link);
	if (by_path) {
		link = alloc_printf("/proc/%d/root%s", thread, path);
		handle = open(link, O_PATH | O_CLOEXEC);
		free(link);
	}
	/* The permissions, the offset and the device come before the inode. */
	for (int i = 0; i < 3; i++)
		rest = strchrnul(rest + !!*rest, ' ');
	if (handle >= 0 && (fstat(handle, status) < 0 ||
			    (by_path && status->st_ino != strtoull(rest, NULL, 10)))) {
		close(handle);
		return -1;
	}
	return handle;
}

/* In the place of the kernel's inode, which only BPF can name. */
static uint64_t number_of(const struct stat *status)
{
	return status->st_ino ^ (uint64_t)status->st_dev << 44;
}

static bool has_file(const struct mapped_files *files, const struct stat *status)
{
	for (size_t i = 0; i < files->count; i++)
		if (files->items[i].code.identity.inode == number_of(status))
			return true;
	return false;
}

static void add_mapping(struct mapped_files *files, pid_t thread, const char *line,
			const struct stat *program)
{
	const char *modes = strchr(line, ' '), *path = strchr(line, '/');
	struct stat status;

	if (!modes || !path || path < modes + 4 || modes[3] != 'x')
		return;

	int handle = open_handle(thread, line, path, &status);
	bool is_new = handle >= 0 && S_ISREG(status.st_mode) && !has_file(files, &status);
	int fd = is_new ? reopen_to_read(handle) : -1;

	files->hidden_files += handle < 0 || (is_new && fd < 0);
	if (handle >= 0)
		close(handle);
	if (fd >= 0)
		*ARRAY_PUSH(files->items, files->count, files->capacity) = (struct mapped_file){
			.code = { fd, alloc_string(path), { .inode = number_of(&status) } },
			.thread = thread,
			.is_program = number_of(&status) == number_of(program),
		};
}

static void read_process(struct mapped_files *files, pid_t *thread)
{
	char *maps = procfs_read(NULL, "/proc/%d/maps", *thread);

	/* A main thread that has exited has no mappings. */
	if (maps && !*maps) {
		free(maps);
		*thread = procfs_other_thread(*thread);
		maps = procfs_read(NULL, "/proc/%d/maps", *thread);
	}
	files->hidden_processes += !maps && (errno == EACCES || errno == EPERM);

	char *link = alloc_printf("/proc/%d/exe", *thread), *rest = maps;
	struct stat program = { 0 };

	stat(link, &program);
	for (const char *line; (line = strsep(&rest, "\n"));)
		add_mapping(files, *thread, line, &program);
	free(link);
	free(maps);
}

void mapped_files_read(struct mapped_files *files, const pid_t *pids, size_t count)
{
	*files = (struct mapped_files){ 0 };
	for (size_t i = 0; i < count; i++)
		add_process(files, pids[i]);
	add_descendants(files);
	for (size_t i = 0; i < files->process_count; i++)
		read_process(files, &files->threads[i]);
}

void mapped_files_clear(struct mapped_files *files)
{
	for (size_t i = 0; i < files->count; i++) {
		close(files->items[i].code.fd);
		free(files->items[i].code.path);
	}
	free(files->items);
}
