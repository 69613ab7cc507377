/* Reads the small files of /proc and /sys. */
#include "target/procfs.h"

#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "model/alloc.h"

#define CHUNK_BYTES 4096
#define MAX_BYTES (8 << 20)

char *procfs_read(size_t *size, const char *path_format, ...)
{
	char path[PATH_MAX], *text = NULL;
	size_t used = 0, capacity = 0;
	va_list arguments;
	ssize_t got;

	va_start(arguments, path_format);
	vsnprintf(path, sizeof(path), path_format, arguments);
	va_end(arguments);

	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

	if (fd < 0)
		return NULL;
	do {
		text = alloc_grow(text, used + CHUNK_BYTES, &capacity, 1);
		got = read(fd, text + used, CHUNK_BYTES);
		used += got > 0 ? (size_t)got : 0;
	} while (got > 0 && used < MAX_BYTES);
	close(fd);
	if (got < 0) {
		free(text);
		return NULL;
	}
	text[used] = '\0';
	if (size)
		*size = used;
	return text;
}

long procfs_status_number(pid_t pid, const char *field)
{
	char *status = procfs_read(NULL, "/proc/%d/status", pid);
	char *label = alloc_printf("\n%s:", field);
	const char *line = status ? strstr(status, label) : NULL;
	long number = line ? strtol(line + strlen(label), NULL, 10) : -1;

	free(label);
	free(status);
	return number;
}
