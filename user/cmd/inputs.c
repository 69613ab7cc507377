/* The recordings that a command line names: files, folders and standard input. */
#include "cmd/inputs.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "model/alloc.h"
#include "model/message.h"
#include "model/reader.h"

static bool is_stdin(const char *path)
{
	return !strcmp(path, "-");
}

static const char *name_of(const char *path)
{
	return is_stdin(path) ? "standard input" : path;
}

static int cannot_open(const char *path)
{
	int error = errno;

	message("cannot open %s: %s; check the path and its permissions", name_of(path),
		strerror(error));
	return -error;
}

static bool holds(const struct inputs *inputs, const struct stat *file)
{
	for (size_t i = 0; i < inputs->count; i++)
		if (inputs->items[i].device == file->st_dev &&
		    inputs->items[i].inode == file->st_ino)
			return true;
	return false;
}

static int add_file(struct inputs *inputs, const char *path)
{
	struct stat file;

	if (is_stdin(path) ? fstat(STDIN_FILENO, &file) : stat(path, &file))
		return cannot_open(path);
	if (holds(inputs, &file))
		message("note: %s is named more than once; reading it once", name_of(path));
	else
		*ARRAY_PUSH(inputs->items, inputs->count, inputs->capacity) =
			(struct input){ alloc_string(path), file.st_dev, file.st_ino };
	return 0;
}

static int is_recording_name(const struct dirent *entry)
{
	return !fnmatch("*.jsonl", entry->d_name, FNM_PERIOD | FNM_CASEFOLD);
}

static int add_folder(struct inputs *inputs, const char *folder)
{
	struct dirent **names;
	int count = scandir(folder, &names, is_recording_name, versionsort), error = 0;

	if (count < 0)
		return cannot_open(folder);
	if (!count) {
		message("%s holds no *.jsonl file; name the recordings themselves", folder);
		error = -ENOENT;
	}
	for (int i = 0; i < count; i++) {
		char *path = alloc_printf("%s/%s", folder, names[i]->d_name);

		if (!error)
			error = add_file(inputs, path);
		free(path);
		free(names[i]);
	}
	free(names);
	return error;
}

int inputs_add(struct inputs *inputs, const char *argument)
{
	struct stat file;

	if (!is_stdin(argument) && !stat(argument, &file) && S_ISDIR(file.st_mode))
		return add_folder(inputs, argument);
	return add_file(inputs, argument);
}

bool inputs_contain(const struct inputs *inputs, const char *path)
{
	struct stat file;

	return !stat(path, &file) && S_ISREG(file.st_mode) && holds(inputs, &file);
}

int inputs_read(const struct inputs *inputs, const struct row_sink *sink)
{
	int error = 0;

	for (size_t i = 0; i < inputs->count && !error; i++) {
		const char *path = inputs->items[i].path;
		int fd = is_stdin(path) ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);

		if (fd < 0)
			return cannot_open(path);
		error = reader_read(fd, name_of(path), sink);
		close(fd);
	}
	return error;
}

void inputs_clear(struct inputs *inputs)
{
	for (size_t i = 0; i < inputs->count; i++)
		free(inputs->items[i].path);
	free(inputs->items);
	*inputs = (struct inputs){ 0 };
}
