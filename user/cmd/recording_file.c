/* The file that `record -o` writes. */
#include "cmd/recording_file.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cmd/output_name.h"
#include "cmd/safe_path.h"
#include "cmd/spool.h"
#include "model/alloc.h"
#include "model/clock.h"
#include "model/message.h"
#include "model/writer.h"
#include "target/login.h"

#define BACKLOG_MIB 16
#define LOOK_EVERY_NS (50 * NS_PER_MS)
#define QUIET_WAIT_NS NS_PER_S
/* It holds other users' command names and addresses. */
#define PRIVATE (S_IRUSR | S_IWUSR)

struct recording_file {
	char *path;
	struct safe_path found;
	int fd;
	int writer_fd; /* a file in memory until the commit, and then a duplicate of `fd` */
	struct writer *writer;
	struct spool *spool; /* instead of the writer, where there is a reader to wait for */
	int64_t end_ns;	     /* of -d, by CLOCK_MONOTONIC */
	bool is_stream, is_regular, created, committed, failed, has_ended, has_stalled;
};

static const char *name_of(const struct recording_file *file)
{
	return file->is_stream ? "standard output" : file->path;
}

static bool fail(struct recording_file *file, int error)
{
	const char *remedy = error == EPIPE ? "its reader has gone, so the trace ends; to stop "
					      "early with a whole recording, give -d"
					    : "give -o a path in a folder that exists, is writable "
					      "and has room";

	if (!file->failed)
		message("cannot write %s: %s; %s", name_of(file), safe_path_cause(error),
			safe_path_remedy(error, remedy));
	file->failed = true;
	return false;
}

static int open_path(struct recording_file *file)
{
	if (!file->is_stream)
		return safe_path_open_or_create(&file->found, file->path, O_WRONLY, PRIVATE,
						&file->created);

	int fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3);

	return fd < 0 ? -errno : fd;
}

static bool prepare(struct recording_file *file)
{
	struct stat status;

	file->fd = open_path(file);
	if (file->fd < 0 || fstat(file->fd, &status))
		return fail(file, file->fd < 0 ? -file->fd : errno);
	if (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode) || isatty(file->fd)) {
		file->spool = spool_new(file->fd);
		return true;
	}
	file->is_regular = !file->is_stream && S_ISREG(status.st_mode);
	/* Under whatever name. A file system that has no locks is no obstacle. */
	if (file->is_regular && flock(file->fd, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK) {
		message("another trace is writing %s; give -o another path", file->path);
		file->created = false;
		return false;
	}
	file->writer_fd = memfd_create("recording", MFD_CLOEXEC);
	if (file->writer_fd < 0)
		return fail(file, errno);
	file->writer = writer_new(file->writer_fd);
	return true;
}

struct recording_file *recording_file_open(const char *pattern, const char *host)
{
	struct recording_file *file = alloc_zeroed(1, sizeof(*file));

	file->path = output_name(pattern, host, clock_ns(CLOCK_REALTIME));
	file->is_stream = strcmp(pattern, "-") == 0;
	file->found.folder = file->found.handle = file->writer_fd = -1;
	if (prepare(file))
		return file;
	recording_file_close(file);
	return NULL;
}

void recording_file_close(struct recording_file *file)
{
	if (!file)
		return;
	if (file->created && !file->committed)
		safe_path_remove(file->found.folder, file->found.name);
	safe_path_clear(&file->found);
	spool_free(file->spool);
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
	file->has_ended = row->kind == KIND_END;
	if (!file->spool) {
		writer_put(file->writer, row);
		return;
	}

	char *line = file->failed ? NULL : row_to_line(row);

	if (line)
		spool_put(file->spool, line);
	else
		fail(file, ENOMEM);
	free(line);
}

static bool must_go_on(const struct recording_file *file)
{
	sigset_t pending;

	sigpending(&pending);
	return file->has_ended || monotonic_ns() >= file->end_ns || sigismember(&pending, SIGINT) ||
	       sigismember(&pending, SIGTERM) || sigismember(&pending, SIGHUP);
}

/* No row is dropped: while the loop waits here, the kernel counts what does not fit its ring. */
static int limit_backlog(struct recording_file *file)
{
	size_t limit = (size_t)BACKLOG_MIB << 20;

	while (spool_wait(file->spool, limit, LOOK_EVERY_NS) > limit && !must_go_on(file)) {
		if (!file->has_stalled)
			message("the reader of %s is %d MiB behind, so the trace waits for it, and "
				"events may be lost; give -o a file",
				name_of(file), BACKLOG_MIB);
		file->has_stalled = true;
	}
	return spool_error(file->spool);
}

bool recording_file_flush(struct recording_file *file)
{
	int error = !file->spool      ? writer_flush(file->writer)
		    : file->committed ? limit_backlog(file)
				      : 0;

	return error ? fail(file, -error) : !file->failed;
}

bool recording_file_drain(struct recording_file *file)
{
	sigset_t stops, before;

	if (!file->spool || !file->committed)
		return !file->failed;
	if (spool_wait(file->spool, 0, QUIET_WAIT_NS)) {
		sigemptyset(&stops);
		sigaddset(&stops, SIGINT);
		sigaddset(&stops, SIGTERM);
		/* The signal that ended the trace may have come twice, as it does from timeout. */
		while (sigtimedwait(&stops, NULL, &(struct timespec){ 0 }) > 0)
			;
		sigprocmask(SIG_UNBLOCK, &stops, &before);
		message("detached; waiting for the reader of %s to take the rest", name_of(file));
		while (spool_wait(file->spool, 0, QUIET_WAIT_NS))
			;
		sigprocmask(SIG_SETMASK, &before, NULL);
	}
	return recording_file_flush(file);
}

static void make_private(const struct recording_file *file)
{
	const struct login *invoker = login_invoker();

	if (file->found.status.st_mode & (S_IRWXG | S_IRWXO) && fchmod(file->fd, PRIVATE))
		message("others may be able to read %s (chmod: %s); give -o a new name", file->path,
			strerror(errno));
	if (invoker && file->found.status.st_uid != invoker->uid &&
	    fchown(file->fd, invoker->uid, invoker->gid))
		message("the recording stays root's (chown: %s)", strerror(errno));
}

static int take_over(struct recording_file *file)
{
	char block[BUFSIZ];
	ssize_t got;

	if (file->is_regular && !file->created) {
		if (ftruncate(file->fd, 0) < 0)
			return -errno;
		if (!file->found.is_descriptor)
			make_private(file);
	}
	for (off_t at = 0; (got = pread(file->writer_fd, block, sizeof(block), at)) > 0;
	     at += got) {
		got = write(file->fd, block, (size_t)got);
		if (got < 0)
			return -errno;
	}
	return dup3(file->fd, file->writer_fd, O_CLOEXEC) < 0 ? -errno : 0;
}

bool recording_file_commit(struct recording_file *file, int64_t duration_ns)
{
	if (!recording_file_flush(file))
		return false;

	int error = file->spool ? spool_start(file->spool) : take_over(file);

	if (error)
		return fail(file, -error);
	file->end_ns = duration_ns ? monotonic_ns() + duration_ns : INT64_MAX;
	file->committed = true;
	return recording_file_flush(file);
}
