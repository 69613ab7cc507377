/* Reads the small files of /proc and /sys. */
#include "target/procfs.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "model/alloc.h"

#define CHUNK_BYTES 4096
#define MAX_BYTES (8 << 20)
#define HOST_PID_NAMESPACE 0xeffffffcU /* the kernel's PROC_PID_INIT_INO */

static __attribute__((format(printf, 1, 0))) int open_path(const char *format, va_list arguments)
{
	char path[PATH_MAX];

	vsnprintf(path, sizeof(path), format, arguments);
	return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

char *procfs_read(size_t *size, const char *path_format, ...)
{
	char *text = NULL;
	size_t used = 0, capacity = 0;
	va_list arguments;
	ssize_t got;

	va_start(arguments, path_format);

	int fd = open_path(path_format, arguments);

	va_end(arguments);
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

size_t procfs_read_start(char *buffer, size_t size, const char *path_format, ...)
{
	va_list arguments;

	va_start(arguments, path_format);

	int fd = open_path(path_format, arguments);

	va_end(arguments);
	if (fd < 0)
		return 0;

	ssize_t got = read(fd, buffer, size);

	close(fd);
	return got > 0 ? (size_t)got : 0;
}

pid_t procfs_other_thread(pid_t pid)
{
	char path[32];
	pid_t other = pid;

	snprintf(path, sizeof(path), "/proc/%d/task", pid);

	DIR *threads = opendir(path);

	if (!threads)
		return pid;
	for (struct dirent *entry; other == pid && (entry = readdir(threads));)
		if (entry->d_name[0] != '.')
			other = (pid_t)strtol(entry->d_name, NULL, 10);
	closedir(threads);
	return other;
}

bool procfs_in_pid_namespace(void)
{
	struct stat status;

	return stat("/proc/self/ns/pid", &status) == 0 && status.st_ino != HOST_PID_NAMESPACE;
}
