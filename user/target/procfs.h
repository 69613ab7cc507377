/* Reads the small files of /proc and /sys. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

/* The file's content with a NUL after it, to free(); or NULL. `size` may be NULL. */
char *procfs_read(size_t *size, const char *path_format, ...) __attribute__((format(printf, 2, 3)));

/* A number from /proc/PID/status, or -1. */
long procfs_status_number(pid_t pid, const char *field);

/* Reads at most `size` bytes, with one call, and returns how many: 0 on failure. */
size_t procfs_read_start(char *buffer, size_t size, const char *path_format, ...)
	__attribute__((format(printf, 3, 4)));

/* A thread other than the main one, or `pid` where there is none. */
pid_t procfs_other_thread(pid_t pid);

/* Whether stepscope's PID namespace is another than the host's, and so may hide processes. */
bool procfs_in_pid_namespace(void);
