/* Puts the files of a report into a folder, and leaves the user's own files there alone. */
#include "cmd/deliver_folder.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <utlist.h>
#include <zlib.h>

#include "cmd/deliver.h"
#include "cmd/safe_path.h"
#include "model/alloc.h"
#include "model/message.h"

/* Tells a report's files from the user's: a line "CRC-32 LENGTH NAME" for each. */
#define MANIFEST ".stepscope-files"
#define MANIFEST_LIMIT 65536

struct new_file {
	char *name;
	struct draft draft;
	struct new_file *next;
};

struct folder {
	const char *path;
	int fd;
	struct new_file *files;
	char *manifest; /* as found, between newlines */
	uid_t manifest_owner;
};

static char *manifest_line(unsigned long checksum, size_t length, const char *name)
{
	return alloc_printf("\n%08lx %zu %s\n", checksum, length, name);
}

/* Follows no link, and opens no device or pipe. */
static int open_regular(const struct folder *folder, const char *name, uid_t *owner)
{
	struct stat file;

	if (fstatat(folder->fd, name, &file, AT_SYMLINK_NOFOLLOW) || !S_ISREG(file.st_mode))
		return -1;

	int fd = openat(folder->fd, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);

	*owner = fd >= 0 && !fstat(fd, &file) ? file.st_uid : (uid_t)-1;
	return fd;
}

static void read_manifest(struct folder *folder)
{
	int fd = open_regular(folder, MANIFEST, &folder->manifest_owner);

	folder->manifest = alloc_zeroed(MANIFEST_LIMIT + 2, 1);
	folder->manifest[0] = '\n';
	if (fd < 0)
		return;
	(void)!read(fd, folder->manifest + 1, MANIFEST_LIMIT);
	close(fd);
}

static bool is_from_a_report(const struct folder *folder, const char *name)
{
	uid_t owner;
	int fd = open_regular(folder, name, &owner);
	unsigned char block[16384];
	unsigned long checksum = 0;
	size_t length = 0;
	ssize_t count;

	if (fd < 0)
		return false;
	while ((count = read(fd, block, sizeof(block))) > 0) {
		checksum = crc32_z(checksum, block, (size_t)count);
		length += (size_t)count;
	}
	close(fd);

	char *line = manifest_line(checksum, length, name);
	bool listed = !count && strstr(folder->manifest, line);

	free(line);
	/* Another user's list speaks only for that user's files. */
	return listed &&
	       (owner == folder->manifest_owner || safe_path_trusts(folder->manifest_owner));
}

static const char *first_in_the_way(const struct folder *folder)
{
	for (struct new_file *file = folder->files; file; file = file->next)
		if (!faccessat(folder->fd, file->name, F_OK, AT_SYMLINK_NOFOLLOW) &&
		    !is_from_a_report(folder, file->name))
			return file->name;
	return NULL;
}

static bool is_new(const struct folder *folder, const char *name)
{
	for (struct new_file *file = folder->files; file; file = file->next)
		if (!strcmp(file->name, name))
			return true;
	return false;
}

/* An earlier report's figure would pass for one of this report. */
static void remove_stale(const struct folder *folder)
{
	char *lines = alloc_string(folder->manifest), *rest = lines;

	for (const char *line; (line = strsep(&rest, "\n"));) {
		const char *space = strrchr(line, ' ');

		if (space && !strchr(space, '/') && !is_new(folder, space + 1) &&
		    is_from_a_report(folder, space + 1))
			safe_path_remove(folder->fd, space + 1);
	}
	free(lines);
}

static int write_manifest(const struct folder *folder, const char *earlier)
{
	char *text = alloc_string("");

	for (struct new_file *file = folder->files; file; file = file->next) {
		char *line = manifest_line(file->draft.checksum, file->draft.length, file->name);
		char *longer = alloc_printf("%s%s", text, line + 1);

		free(line);
		free(text);
		text = longer;
	}

	char *whole = alloc_printf("%s%s", text, earlier);
	int error = deliver_at(folder->fd, MANIFEST, whole, strlen(whole));

	free(whole);
	free(text);
	return error;
}

static int write_files(const struct folder *folder)
{
	/* Both reports are listed meanwhile, so that one that is cut short can be run again. */
	int error = write_manifest(folder, folder->manifest + 1);

	for (struct new_file *file = folder->files; file && !error; file = file->next)
		error = draft_finish(&file->draft, true);
	if (error)
		return error;
	remove_stale(folder);
	return write_manifest(folder, "");
}

static void explain(const char *path, int error)
{
	if (error == -ENOTDIR)
		message("%s is not a folder, and this report is several files; name a folder, "
			"which need not exist",
			path);
	else
		deliver_explain(path, error);
}

struct folder *deliver_folder_begin(const char *path)
{
	int fd = safe_path_folder(path, ACCESSPERMS);

	if (fd < 0) {
		explain(path, fd);
		return NULL;
	}

	struct folder *folder = alloc_zeroed(1, sizeof(*folder));

	*folder = (struct folder){ .path = path, .fd = fd };
	read_manifest(folder);
	return folder;
}

FILE *deliver_folder_add(struct folder *folder, const char *name)
{
	struct new_file *file = alloc_zeroed(1, sizeof(*file));

	file->name = alloc_string(name);
	draft_open(&file->draft, folder->fd, name, NULL);
	LL_APPEND(folder->files, file);
	return file->draft.stream;
}

static bool put_in_place(const struct folder *folder)
{
	const char *obstacle = first_in_the_way(folder);
	int error = 0;

	if (obstacle) {
		message("%s/%s is not as a report left it, and would be overwritten; move it away, "
			"or choose another folder",
			folder->path, obstacle);
		return false;
	}
	for (struct new_file *file = folder->files; file && !error; file = file->next)
		error = draft_close(&file->draft);
	if (!error)
		error = write_files(folder);
	if (error)
		explain(folder->path, error);
	return !error;
}

int deliver_folder_end(struct folder *folder, bool keep)
{
	bool delivered = keep && put_in_place(folder);

	while (folder->files) {
		struct new_file *file = folder->files;

		folder->files = file->next;
		draft_finish(&file->draft, false);
		free(file->name);
		free(file);
	}
	free(folder->manifest);
	close(folder->fd);
	free(folder);
	return delivered ? EXIT_SUCCESS : EXIT_FAILURE;
}

int deliver_folder(const char *path, struct bundle *bundle)
{
	if (!bundle_finish(bundle)) {
		message("out of memory; raise stepscope's memory limit");
		return EXIT_FAILURE;
	}

	struct folder *folder = deliver_folder_begin(path);

	if (!folder)
		return EXIT_FAILURE;
	for (const struct bundle_file *file = bundle->files; file; file = file->next)
		fwrite(file->text, 1, file->length, deliver_folder_add(folder, file->name));
	return deliver_folder_end(folder, true);
}
