/* Writes rows as JSON Lines. */
#include "model/writer.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "model/alloc.h"
#include "model/text.h"
#include "model/timestamp.h"
#include "model/value.h"

#define BUFFER_SIZE 65536

struct writer {
	int fd;
	int error;
	size_t used;
	char buffer[BUFFER_SIZE]; /* whole lines only */
};

char *row_to_line(const struct row *row)
{
	const struct kind *kind = &kinds[row->kind];
	char timestamp[TIMESTAMP_SIZE];

	timestamp_format(timestamp, row->timestamp_ns);

	json_t *object = json_pack("{ss ss so}", "kind", kind->name, "timestamp", timestamp, "host",
				   text_to_json(row->host ? row->host : ""));
	int failed = !object;

	for (size_t i = 0; i < kind->field_count && !failed; i++) {
		enum column_id column = kind->fields[i].column;

		if (row_has(row, column))
			failed = json_object_set_new_nocheck(object, columns[column].name,
							     value_to_json(row, column));
	}

	char *line = failed ? NULL : json_dumps(object, JSON_COMPACT | JSON_REAL_PRECISION(6));

	json_decref(object);
	return line;
}

/* Takes back the start of a line that a full disk cut off, where the output is a file's end. */
static void retract_partial_line(int fd, const char *lines, size_t written)
{
	const char *newline = memrchr(lines, '\n', written);
	off_t excess = lines + written - (newline ? newline + 1 : lines);
	off_t position = lseek(fd, 0, SEEK_CUR);
	struct stat status;

	if (excess && !fstat(fd, &status) && S_ISREG(status.st_mode) &&
	    status.st_size == position && !ftruncate(fd, position - excess))
		lseek(fd, position - excess, SEEK_SET);
}

static void write_lines(struct writer *writer, const char *lines, size_t length)
{
	size_t written = 0;

	while (written < length && !writer->error) {
		ssize_t count = write(writer->fd, lines + written, length - written);

		if (count > 0) {
			written += (size_t)count;
		} else if (count < 0 && errno == EAGAIN) {
			poll(&(struct pollfd){ .fd = writer->fd, .events = POLLOUT }, 1, -1);
		} else if (count == 0 || errno != EINTR) {
			writer->error = count ? -errno : -EIO;
			retract_partial_line(writer->fd, lines, written);
		}
	}
}

struct writer *writer_new(int fd)
{
	struct writer *writer = alloc_zeroed(1, sizeof(*writer));

	writer->fd = fd;
	return writer;
}

void writer_free(struct writer *writer)
{
	free(writer);
}

void writer_put(struct writer *writer, const struct row *row)
{
	if (writer->error)
		return;

	char *line = row_to_line(row);

	if (!line) {
		if (!writer_flush(writer))
			writer->error = -ENOMEM;
		return;
	}

	size_t length = strlen(line) + 1;

	line[length - 1] = '\n';
	if (length > BUFFER_SIZE - writer->used)
		writer_flush(writer);
	if (length > BUFFER_SIZE) {
		write_lines(writer, line, length);
	} else {
		memcpy(writer->buffer + writer->used, line, length);
		writer->used += length;
	}
	free(line);
}

int writer_flush(struct writer *writer)
{
	write_lines(writer, writer->buffer, writer->used);
	writer->used = 0;
	return writer->error;
}
