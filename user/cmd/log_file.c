/* One of the daemon's files, which grows by whole lines only. */
#include "cmd/log_file.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/uio.h>
#include <unistd.h>

int log_file_open(struct log_file *file, struct log_folder *folder)
{
	int fd = log_folder_open(folder, &file->name, &file->created), error = 0;
	char last = '\n';

	if (fd < 0)
		return fd;
	/* Traces and other daemons take this lock too. A file system without locks is no obstacle.
	 */
	if (flock(fd, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK) {
		close(fd);
		free(file->name);
		file->name = NULL;
		return -EBUSY;
	}
	file->fd = fd;
	file->first_size = file->size = lseek(fd, 0, SEEK_END);
	/* A crash may have cut the last run's line short. */
	if (file->size && pread(fd, &last, 1, file->size - 1) == 1 && last != '\n')
		error = log_file_append(file, "");
	if (error)
		log_file_close(file);
	return error;
}

int log_file_check(const struct log_file *file)
{
	struct stat status;

	if (fstat(file->fd, &status) < 0)
		return -errno;
	return !status.st_nlink || status.st_size < file->size ? -ESTALE : 0;
}

int log_file_append(struct log_file *file, const char *line)
{
	struct iovec pieces[] = { { (char *)line, strlen(line) }, { "\n", 1 } };
	ssize_t length = (ssize_t)pieces[0].iov_len + 1, written = writev(file->fd, pieces, 2);

	if (written < 0)
		return -errno;

	off_t start = lseek(file->fd, 0, SEEK_CUR) - written;
	int error = start < file->size ? -ESTALE : 0;

	if (!error && written == length) {
		file->size = start + length;
		return 0;
	}
	/* Only a further write says why that one was short. */
	if (!error)
		error = write(file->fd, " ", 1) < 0 ? -errno : -ENOSPC;
	return ftruncate(file->fd, start) < 0 ? -errno : error;
}

void log_file_close(struct log_file *file)
{
	if (file->name) {
		/* A child that was just forked would hold the lock until it closes its copy. */
		flock(file->fd, LOCK_UN);
		close(file->fd);
	}
	free(file->name);
	*file = (struct log_file){ 0 };
}

void log_file_cancel(struct log_file *file, const struct log_folder *folder)
{
	if (file->name && !log_file_check(file) && !ftruncate(file->fd, file->first_size) &&
	    file->created && log_folder_holds(folder, file->name, file->fd))
		log_folder_remove(folder, file->name);
	log_file_close(file);
}
