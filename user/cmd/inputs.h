/* The recordings that a command line names: files, folders and standard input. */
#pragma once

#include <stdbool.h>
#include <sys/stat.h>

#include "model/row.h"

struct input {
	char *path; /* "-" for standard input */
	dev_t device;
	ino_t inode;
};

/* All zeros is empty. */
struct inputs {
	struct input *items;
	size_t count, capacity;
};

void inputs_clear(struct inputs *inputs);

/* Whether `path` is one of the inputs, under any name. */
bool inputs_contain(const struct inputs *inputs, const char *path);

/* These return 0, or a negative errno once they have said why. */
int inputs_add(struct inputs *inputs, const char *argument);
int inputs_read(const struct inputs *inputs, const struct row_sink *sink);
