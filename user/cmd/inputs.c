/* The recordings that a command line names: files, folders and standard input. */
#include "cmd/inputs.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <regex.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "model/alloc.h"
#include "model/message.h"
#include "model/reader.h"

/* Also as logrotate numbers, dates and packs them. */
#define RECORDING_NAME "^[^.].*\\.jsonl([.-][0-9-]+)?(\\.gz|\\.zst)?$"

/* One pass over one input. */
struct reading {
	struct inputs *inputs;
	int fd;
	uint64_t done, limit;
	FILE *spool; /* to copy it to, or NULL */
};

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
			(struct input){ alloc_string(path), file.st_dev, file.st_ino,
					is_stdin(path) || !S_ISREG(file.st_mode),
					.size = S_ISREG(file.st_mode) ? file.st_size : 0 };
	return 0;
}

/* gzip -k and zstd leave the original beside the archive. */
static bool is_packed_copy(const char *path)
{
	const char *suffix = strrchr(path, '.');
	bool is_zstd = !strcasecmp(suffix, ".zst");

	if (!is_zstd && strcasecmp(suffix, ".gz") != 0)
		return false;

	char *plain = alloc_printf("%.*s", (int)(suffix - path), path);
	char *gzipped = alloc_printf("%s.gz", plain);
	const char *twin = !access(plain, F_OK)		       ? plain
			   : is_zstd && !access(gzipped, F_OK) ? gzipped
							       : NULL;
	bool is_copy = twin;

	if (twin)
		message("note: taking %s for a copy of %s; name it to read both", path, twin);
	free(plain);
	free(gzipped);
	return is_copy;
}

static int add_folder(struct inputs *inputs, const char *folder)
{
	struct dirent **names;
	int count = scandir(folder, &names, NULL, versionsort), found = 0;
	regex_t pattern;

	if (count < 0)
		return cannot_open(folder);

	int error = 0;

	if (regcomp(&pattern, RECORDING_NAME, REG_EXTENDED | REG_ICASE | REG_NOSUB))
		abort();
	for (int i = 0; i < count; i++) {
		char *path = alloc_printf("%s/%s", folder, names[i]->d_name);

		if (!error && !regexec(&pattern, names[i]->d_name, 0, NULL, 0) &&
		    !is_packed_copy(path)) {
			error = add_file(inputs, path);
			found++;
		}
		free(path);
		free(names[i]);
	}
	free(names);
	regfree(&pattern);
	if (!found)
		message("%s holds no *.jsonl file; name the recordings themselves", folder);
	return found ? error : -ENOENT;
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

static const char *spool_folder(void)
{
	const char *folder = getenv("TMPDIR");

	return folder && *folder ? folder : "/tmp";
}

static int cannot_spool(const struct input *input)
{
	int error = errno;

	message("cannot keep a copy of %s in %s: %s; set TMPDIR, or save the recording as a file",
		name_of(input->path), spool_folder(), strerror(error));
	return -error;
}

static FILE *open_spool(void)
{
	char *path = alloc_printf("%s/stepscope-XXXXXX", spool_folder());
	int fd = mkostemp(path, O_CLOEXEC);

	if (fd >= 0)
		unlink(path);
	free(path);
	return fd < 0 ? NULL : fdopen(fd, "w+");
}

static ssize_t read_bytes(void *context, void *buffer, size_t size)
{
	struct reading *reading = context;
	ssize_t count;

	while ((count = read(reading->fd, buffer, MIN(size, reading->limit - reading->done))) < 0) {
		if (errno == EAGAIN)
			poll(&(struct pollfd){ .fd = reading->fd, .events = POLLIN }, 1, -1);
		else if (errno != EINTR)
			return -errno;
	}
	if (reading->spool)
		fwrite(buffer, 1, (size_t)count, reading->spool);
	reading->done += (uint64_t)count;
	progress_add(&reading->inputs->progress, (uint64_t)count);
	return count;
}

static int open_input(const struct inputs *inputs, const struct input *input)
{
	if (inputs->was_read && input->is_stream)
		return lseek(fileno(inputs->spool), (off_t)input->kept_at, SEEK_SET) < 0
			       ? -1
			       : dup(fileno(inputs->spool));
	return is_stdin(input->path) ? dup(STDIN_FILENO) : open(input->path, O_RDONLY | O_CLOEXEC);
}

static bool is_same_file(const struct input *input, int fd)
{
	struct stat file;

	return !fstat(fd, &file) && file.st_dev == input->device && file.st_ino == input->inode &&
	       (uint64_t)file.st_size >= input->size;
}

static int read_input(struct inputs *inputs, struct input *input, const struct row_sink *sink)
{
	struct reading reading = { inputs, .limit = inputs->was_read ? input->size : UINT64_MAX };
	int error = -ESTALE;

	if (inputs->is_repeatable && input->is_stream && !inputs->was_read) {
		if (!inputs->spool && !(inputs->spool = open_spool()))
			return cannot_spool(input);
		reading.spool = inputs->spool;
		input->kept_at = (uint64_t)ftello(inputs->spool);
	}
	if ((reading.fd = open_input(inputs, input)) < 0)
		return cannot_open(input->path);
	if (inputs->was_read && !input->is_stream && !is_same_file(input, reading.fd))
		message("%s was replaced while it was read; run the command again", input->path);
	else
		error = reader_read((struct byte_source){ read_bytes, &reading },
				    name_of(input->path), !inputs->was_read, sink);
	close(reading.fd);
	input->size = reading.done;
	if (!error && reading.spool && (fflush(reading.spool) || ferror(reading.spool)))
		return cannot_spool(input);
	return error;
}

static uint64_t total_size(const struct inputs *inputs)
{
	uint64_t total = 0;

	for (size_t i = 0; i < inputs->count; i++) {
		if (inputs->items[i].is_stream && !inputs->items[i].size)
			return 0;
		total += inputs->items[i].size;
	}
	return total;
}

int inputs_read(struct inputs *inputs, const struct row_sink *sink)
{
	int error = 0;

	progress_begin(&inputs->progress, total_size(inputs));
	for (size_t i = 0; i < inputs->count && !error; i++)
		error = read_input(inputs, &inputs->items[i], sink);
	progress_end(&inputs->progress);
	inputs->was_read = true;
	return error;
}

void inputs_clear(struct inputs *inputs)
{
	for (size_t i = 0; i < inputs->count; i++)
		free(inputs->items[i].path);
	free(inputs->items);
	if (inputs->spool)
		fclose(inputs->spool);
	*inputs = (struct inputs){ 0 };
}
