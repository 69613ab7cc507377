/* One of the daemon's files, which grows by whole lines only. */
#pragma once

#include "cmd/log_folder.h"

/* All zeros is closed. */
struct log_file {
	char *name;
	int fd;
	off_t first_size, size; /* when it was opened, and after the last line */
	bool created;
};

/*
 * These return 0 or a negative errno: -EBUSY if another stepscope is writing the file, and -ESTALE
 * if it has been truncated or removed.
 */
int log_file_open(struct log_file *file, struct log_folder *folder);
int log_file_check(const struct log_file *file);
int log_file_append(struct log_file *file, const char *line);

void log_file_close(struct log_file *file);

/* Closes it, and takes back all that was written since it was opened. */
void log_file_cancel(struct log_file *file, const struct log_folder *folder);
