/* Puts a finished text where the user asked for it. */
#include "cmd/deliver.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cmd/safe_path.h"
#include "model/message.h"

static bool is_standard_output(const struct stat *file)
{
	struct stat output;

	return !fstat(STDOUT_FILENO, &output) && output.st_dev == file->st_dev &&
	       output.st_ino == file->st_ino;
}

static int copy_standard_output(void)
{
	int fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);

	return fd < 0 ? -errno : fd;
}

static int open_in_place(const struct safe_path *found)
{
	if (is_standard_output(&found->status))
		return copy_standard_output();

	int fd = safe_path_open(found, O_WRONLY);

	if (fd < 0 || !S_ISREG(found->status.st_mode) || !ftruncate(fd, 0))
		return fd;

	int error = -errno;

	close(fd);
	return error;
}

/* A file is replaced and not written to, so one that was planted only loses its name. */
static void open_found(struct draft *draft, const struct safe_path *found)
{
	const struct stat *old = &found->status;

	if (found->handle < 0)
		draft_open(draft, found->folder, found->name, NULL);
	else if (!S_ISREG(old->st_mode) || found->is_descriptor || is_standard_output(old))
		draft_open_in_place(draft, open_in_place(found));
	else if (geteuid() && faccessat(found->folder, found->name, W_OK, 0))
		draft_open_in_place(draft, -errno);
	else
		draft_open(draft, found->folder, found->name,
			   safe_path_trusts(old->st_uid) ? old : NULL);
}

void deliver_begin(struct draft *draft, const char *path)
{
	struct safe_path found;

	if (!strcmp(path, "-")) {
		draft_open_in_place(draft, copy_standard_output());
		return;
	}

	int error = safe_path_find(&found, path);

	if (error)
		draft_open_in_place(draft, error);
	else
		open_found(draft, &found);
	safe_path_clear(&found);
}

void deliver_explain(const char *path, int error)
{
	message("cannot write to %s: %s; %s", path, safe_path_cause(-error),
		safe_path_remedy(-error, "choose a place that you can write to and that has room"));
}

int deliver_end(struct draft *draft, const char *path)
{
	int error = draft_finish(draft, true);

	if (!error)
		return EXIT_SUCCESS;
	deliver_explain(strcmp(path, "-") ? path : "standard output", error);
	return EXIT_FAILURE;
}

int deliver(const char *path, const char *text, size_t length)
{
	struct draft draft;

	deliver_begin(&draft, path);
	fwrite(text, 1, length, draft.stream);
	return deliver_end(&draft, path);
}

int deliver_at(int folder, const char *name, const char *text, size_t length)
{
	struct draft draft;

	draft_open(&draft, folder, name, NULL);
	fwrite(text, 1, length, draft.stream);
	return draft_finish(&draft, true);
}
