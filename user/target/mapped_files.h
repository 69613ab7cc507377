/* Some processes, their descendants and the files from which they run code, from /proc alone. */
#pragma once

#include "target/code.h"

#define MAX_FAMILY 256

struct mapped_file {
	struct code_file code;
	pid_t thread; /* of the first process that maps it */
	bool is_program;
};

struct mapped_files {
	pid_t threads[MAX_FAMILY]; /* for each process, one that is alive */
	size_t process_count;
	bool has_more;			       /* processes than fit */
	size_t hidden_processes, hidden_files; /* those that may not be read */
	struct mapped_file *items;
	size_t count, capacity;
};

void mapped_files_read(struct mapped_files *files, const pid_t *pids, size_t count);
void mapped_files_clear(struct mapped_files *files);
