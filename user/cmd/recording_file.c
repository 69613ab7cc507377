/* The file that `record -o` writes. */
#include "cmd/recording_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cmd/output_name.h"
#include "model/alloc.h"
#include "model/clock.h"
#include "model/message.h"
#include "model/writer.h"

struct recording_file {
	char *path;
	int fd;
	int writer_fd; /* a file in memory until the commit, and then a duplicate of `fd` */
	struct writer *writer;
	bool is_stream, created, committed, failed;
};

static bool fail(struct recording_file *file, int error)
{
	if (!file->failed)
		message("cannot write %s: %s; give -o a path in a folder that exists, is writable "
			"and "
			"has room",
			file->is_stream ? "standard output" : file->path, strerror(error));
	file->failed = true;
	return false;
}

/* Under sudo, the user who asked for a recording is the one who will read it. */
static void give_to_invoker(int fd)
{
	const char *user = getenv("SUDO_UID"), *group = getenv("SUDO_GID");

	if (user && group &&
	    fchown(fd, (uid_t)strtoul(user, NULL, 10), (gid_t)strtoul(group, NULL, 10)) < 0)
		message("the recording stays root's (chown: %s)", strerror(errno));
}

static int open_path(struct recording_file *file)
{
	if (file->is_stream)
		return fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3);

	/* It holds other users' command names and addresses. */
	int fd = open(file->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	file->created = fd >= 0;
	if (file->created)
		give_to_invoker(fd);
	return fd < 0 && errno == EEXIST ? open(file->path, O_WRONLY | O_NOCTTY | O_CLOEXEC) : fd;
}

/* Under whatever name. A file system that has no locks is no obstacle. */
static bool has_other_writer(const struct recording_file *file)
{
	struct stat status;

	return !file->is_stream && fstat(file->fd, &status) == 0 && S_ISREG(status.st_mode) &&
	       flock(file->fd, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK;
}

struct recording_file *recording_file_open(const char *pattern, const char *host)
{
	struct recording_file *file = alloc_zeroed(1, sizeof(*file));

	file->path = output_name(pattern, host, clock_ns(CLOCK_REALTIME));
	file->is_stream = strcmp(pattern, "-") == 0;
	file->fd = open_path(file);
	file->writer_fd = file->fd < 0 ? -1 : memfd_create("recording", MFD_CLOEXEC);
	if (file->writer_fd < 0) {
		fail(file, errno);
		recording_file_close(file);
		return NULL;
	}
	if (has_other_writer(file)) {
		message("another trace is writing %s; give -o another path", file->path);
		file->created = false;
		recording_file_close(file);
		return NULL;
	}
	file->writer = writer_new(file->writer_fd);
	return file;
}

void recording_file_close(struct recording_file *file)
{
	if (!file)
		return;
	if (file->created && !file->committed)
		unlink(file->path);
	writer_free(file->writer);
	if (file->writer_fd >= 0)
		close(file->writer_fd);
	if (file->fd >= 0)
		close(file->fd);
	free(file->path);
	free(file);
}

void recording_file_put(struct recording_file *file, const struct row *row)
{
	writer_put(file->writer, row);
}

bool recording_file_flush(struct recording_file *file)
{
	int error = writer_flush(file->writer);

	return error ? fail(file, -error) : !file->failed;
}

bool recording_file_commit(struct recording_file *file)
{
	struct stat status;
	char block[BUFSIZ];
	ssize_t got;

	if (!recording_file_flush(file))
		return false;
	if (!file->is_stream && fstat(file->fd, &status) == 0 && S_ISREG(status.st_mode) &&
	    ftruncate(file->fd, 0) < 0)
		return fail(file, errno);
	for (off_t at = 0; (got = pread(file->writer_fd, block, sizeof(block), at)) > 0;
	     at += got) {
		got = write(file->fd, block, (size_t)got);
		if (got < 0)
			return fail(file, errno);
	}
	if (dup3(file->fd, file->writer_fd, O_CLOEXEC) < 0)
		return fail(file, errno);
	file->committed = true;
	return true;
}
