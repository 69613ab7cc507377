/* Puts a finished text where the user asked for it. */
#include "cmd/deliver.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "model/alloc.h"
#include "model/message.h"

static int write_all(int fd, const char *text, size_t length)
{
	while (length) {
		ssize_t count = write(fd, text, length);

		if (count > 0) {
			text += count;
			length -= (size_t)count;
		} else if (count < 0 && errno == EAGAIN) {
			poll(&(struct pollfd){ .fd = fd, .events = POLLOUT }, 1, -1);
		} else if (count == 0 || errno != EINTR) {
			return count ? -errno : -EIO;
		}
	}
	return 0;
}

static int write_in_place(const char *path, const char *text, size_t length)
{
	int fd = open(path, O_WRONLY | O_CLOEXEC);

	if (fd < 0)
		return -errno;

	int error = write_all(fd, text, length);

	return close(fd) && !error ? -errno : error;
}

/* `path` is relative to `folder`. `old` is NULL for a new file. */
static int write_and_rename(int folder, const char *path, const struct stat *old, const char *text,
			    size_t length)
{
	const char *slash = strrchr(path, '/');
	uint64_t suffix = (uint64_t)getpid();

	(void)!getrandom(&suffix, sizeof(suffix), GRND_NONBLOCK);

	char *temporary = alloc_printf("%.*s.stepscope-%016" PRIx64,
				       slash ? (int)(slash + 1 - path) : 0, path, suffix);
	int fd = openat(folder, temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
			old ? S_IRUSR | S_IWUSR : DEFFILEMODE);
	int error = fd < 0 ? -errno : 0;

	if (fd >= 0) {
		/* Only root can keep another's ownership, and some file systems have no modes. */
		if (old) {
			(void)!fchown(fd, old->st_uid, old->st_gid);
			fchmod(fd, old->st_mode & ACCESSPERMS);
		}
		error = write_all(fd, text, length);
		if (!error && fsync(fd))
			error = -errno;
		if (close(fd) && !error)
			error = -errno;
		if (!error && renameat(folder, temporary, folder, path))
			error = -errno;
		if (error)
			unlinkat(folder, temporary, 0);
	}
	free(temporary);
	return error;
}

static bool is_standard_output(const struct stat *file)
{
	struct stat output;

	return !fstat(STDOUT_FILENO, &output) && output.st_dev == file->st_dev &&
	       output.st_ino == file->st_ino;
}

static int write_path(const char *path, const char *text, size_t length)
{
	struct stat old;

	if (stat(path, &old))
		return errno == ENOENT ? write_and_rename(AT_FDCWD, path, NULL, text, length)
				       : -errno;
	if (is_standard_output(&old))
		return write_all(STDOUT_FILENO, text, length);
	if (!S_ISREG(old.st_mode))
		return write_in_place(path, text, length);
	if (access(path, W_OK))
		return -errno;

	/* A symbolic link stays one. */
	char *target = realpath(path, NULL);
	int error = target ? write_and_rename(AT_FDCWD, target, &old, text, length) : -errno;

	free(target);
	return error;
}

int deliver(const char *path, const char *text, size_t length)
{
	bool to_stdout = !strcmp(path, "-");

	/* A file size limit is then an error to report, and leaves no temporary file. */
	signal(SIGXFSZ, SIG_IGN);

	int error =
		to_stdout ? write_all(STDOUT_FILENO, text, length) : write_path(path, text, length);

	if (!error)
		return EXIT_SUCCESS;
	message("cannot write to %s: %s; choose a place that you can write to and that has room",
		to_stdout ? "standard output" : path, strerror(-error));
	return EXIT_FAILURE;
}

int deliver_at(int folder, const char *name, const char *text, size_t length)
{
	signal(SIGXFSZ, SIG_IGN);
	return write_and_rename(folder, name, NULL, text, length);
}
