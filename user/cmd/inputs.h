/* The recordings that a command line names: files, folders and standard input. */
#pragma once

#include <stdbool.h>
#include <stdio.h>
#include <sys/stat.h>

#include "cmd/progress.h"
#include "model/row.h"

struct input {
	char *path; /* "-" for standard input */
	dev_t device;
	ino_t inode;
	bool is_stream;	  /* it cannot be opened again */
	uint64_t size;	  /* once read, the bytes that were */
	uint64_t kept_at; /* where the spool has a stream's bytes */
};

/* All zeros is empty. */
struct inputs {
	struct input *items;
	size_t count, capacity;
	bool is_repeatable; /* a setting: inputs_read() will be called more than once */
	bool was_read;
	FILE *spool;
	struct progress progress;
};

void inputs_clear(struct inputs *inputs);

/* Whether `path` is one of the inputs, under any name. */
bool inputs_contain(const struct inputs *inputs, const char *path);

/* These return 0, or a negative errno once they have said why. */
int inputs_add(struct inputs *inputs, const char *argument);

/* Each call gives the same rows, also from a file that grows. Only the first prints notes. */
int inputs_read(struct inputs *inputs, const struct row_sink *sink);
