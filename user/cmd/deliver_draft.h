/* A file that is being written, and takes its name only once it is whole. */
#pragma once

#include <stdbool.h>
#include <stdio.h>
#include <sys/stat.h>

/* It must not move while it is open. After a failure, `stream` takes bytes and drops them. */
struct draft {
	FILE *stream;
	int error;		/* the first, as -errno */
	unsigned long checksum; /* CRC-32 */
	size_t length;

	int fd, folder;
	char *name, *temporary; /* NULL where it is written in place */
	struct draft *next;
};

/* `name` is an entry of `folder`. `old` is the file whose owner and mode it keeps, or NULL. */
void draft_open(struct draft *draft, int folder, const char *name, const struct stat *old);

/* For a pipe or a device. It takes over `fd`; a negative one is an errno. */
void draft_open_in_place(struct draft *draft, int fd);

/* Gets the bytes to the disk, after which `checksum` and `length` hold. Returns `error`. */
int draft_close(struct draft *draft);

/* Closes it, gives it its name if `keep` and all went well, or else removes it. Returns `error`. */
int draft_finish(struct draft *draft, bool keep);
