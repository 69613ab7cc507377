/* A file that is being written, and takes its name only once it is whole. */
#include "cmd/deliver_draft.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>
#include <utlist.h>
#include <zlib.h>

#include "cmd/safe_path.h"
#include "model/alloc.h"
#include "model/message.h"

static struct draft *unfinished; /* global for the signal handler */

static void remove_unfinished(int number)
{
	for (const struct draft *draft = unfinished; draft; draft = draft->next)
		unlinkat(draft->folder, draft->temporary, 0);
	signal(number, SIG_DFL);
	raise(number);
}

/* A draft may be many GB, under a name that ls does not show. */
static void remove_on_signal(struct draft *draft)
{
	static const int numbers[] = { SIGHUP, SIGINT, SIGTERM };
	struct sigaction action;

	draft->next = unfinished;
	__atomic_store_n(&unfinished, draft, __ATOMIC_RELEASE);
	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		if (!sigaction(numbers[i], NULL, &action) && action.sa_handler == SIG_DFL)
			signal(numbers[i], remove_unfinished);
}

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

static ssize_t take(void *cookie, const char *text, size_t length)
{
	struct draft *draft = cookie;

	if (!draft->error)
		draft->error = write_all(draft->fd, text, length);
	draft->checksum = crc32_z(draft->checksum, (const Bytef *)text, length);
	draft->length += length;
	return (ssize_t)length;
}

void draft_open_in_place(struct draft *draft, int fd)
{
	/* A file size limit is then an error to report, and leaves no temporary file. */
	signal(SIGXFSZ, SIG_IGN);
	*draft = (struct draft){ .fd = fd, .error = fd < 0 ? fd : 0 };
	draft->stream = fopencookie(draft, "w", (cookie_io_functions_t){ .write = take });
	if (!draft->stream) {
		message("out of memory; raise stepscope's memory limit");
		exit(EXIT_FAILURE);
	}
}

void draft_open(struct draft *draft, int folder, const char *name, const struct stat *old)
{
	uint64_t suffix = (uint64_t)getpid();

	(void)!getrandom(&suffix, sizeof(suffix), GRND_NONBLOCK);

	draft_open_in_place(draft, -EBADF);
	draft->folder = fcntl(folder, F_DUPFD_CLOEXEC, 0);
	draft->name = alloc_string(name);
	draft->temporary = alloc_printf(".stepscope-%016" PRIx64, suffix);
	remove_on_signal(draft);

	int fd = draft->folder < 0 ? -errno
				   : safe_path_create(folder, draft->temporary, O_WRONLY,
						      old ? S_IRUSR | S_IWUSR : DEFFILEMODE);

	draft->fd = fd;
	draft->error = fd < 0 ? fd : 0;
	/* Only root can keep another's ownership, and some file systems have no modes. */
	if (fd >= 0 && old) {
		(void)!fchown(fd, old->st_uid, old->st_gid);
		fchmod(fd, old->st_mode & ACCESSPERMS);
	}
}

int draft_close(struct draft *draft)
{
	if (!draft->stream)
		return draft->error;
	fclose(draft->stream);
	draft->stream = NULL;
	if (!draft->error && draft->temporary && fsync(draft->fd))
		draft->error = -errno;
	if (draft->fd >= 0 && close(draft->fd) && !draft->error)
		draft->error = -errno;
	return draft->error;
}

int draft_finish(struct draft *draft, bool keep)
{
	draft_close(draft);
	if (!draft->temporary)
		return draft->error;
	if (keep && !draft->error)
		draft->error = safe_path_rename(draft->folder, draft->temporary, draft->name);
	if (draft->fd >= 0 && (!keep || draft->error))
		safe_path_remove(draft->folder, draft->temporary);
	LL_DELETE(unfinished, draft);
	if (draft->folder >= 0)
		close(draft->folder);
	free(draft->temporary);
	free(draft->name);
	draft->temporary = draft->name = NULL;
	return draft->error;
}
