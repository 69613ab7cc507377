/* Puts a finished text where the user asked for it. */
#include "cmd/deliver.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "model/message.h"

static bool is_standard_output(const struct stat *file)
{
	struct stat output;

	return !fstat(STDOUT_FILENO, &output) && output.st_dev == file->st_dev &&
	       output.st_ino == file->st_ino;
}

/* `fd` is what a system call has just returned. */
static void open_in_place(struct draft *draft, int fd)
{
	draft_open_in_place(draft, fd < 0 ? -errno : fd);
}

static void open_existing(struct draft *draft, const char *path, const struct stat *old)
{
	/* A symbolic link stays one. */
	char *target = access(path, W_OK) ? NULL : realpath(path, NULL);

	if (target)
		draft_open(draft, AT_FDCWD, target, old);
	else
		draft_open_in_place(draft, -errno);
	free(target);
}

void deliver_begin(struct draft *draft, const char *path)
{
	bool to_stdout = !strcmp(path, "-");
	struct stat old = { 0 };
	int error = !to_stdout && stat(path, &old) ? -errno : 0;

	if (error == -ENOENT)
		draft_open(draft, AT_FDCWD, path, NULL);
	else if (error)
		draft_open_in_place(draft, error);
	else if (to_stdout || is_standard_output(&old))
		open_in_place(draft, fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0));
	else if (!S_ISREG(old.st_mode))
		open_in_place(draft, open(path, O_WRONLY | O_CLOEXEC));
	else
		open_existing(draft, path, &old);
}

int deliver_end(struct draft *draft, const char *path)
{
	int error = draft_finish(draft, true);

	if (!error)
		return EXIT_SUCCESS;
	message("cannot write to %s: %s; choose a place that you can write to and that has room",
		strcmp(path, "-") ? path : "standard output", strerror(-error));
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
