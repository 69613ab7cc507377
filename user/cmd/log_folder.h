/*
 * The daemon's files in their folder: naming, opening and removing them. The folder is looked up
 * afresh each time, and no link is followed that another user could have planted.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

/* 0 is no limit. */
struct retention {
	uint64_t files, bytes;
	int64_t age_ns;
};

struct log_folder {
	char *path;
	char *prefix, *suffix; /* around the time; without `suffix`, `prefix` is the one name */
	int64_t latest_ns;     /* in a name given so far */
	bool warned;
};

/* `pattern` is that of -o. With `timed`, or if it is a folder, names get a time even without %t. */
void log_folder_init(struct log_folder *folder, const char *pattern, const char *host, bool timed);
void log_folder_clear(struct log_folder *folder);

/* Opens a new file, or the one name, to append. Returns a negative errno on failure. */
int log_folder_open(struct log_folder *folder, char **name, bool *created);

/* Whether `name` is still the file that `fd` has open. */
bool log_folder_holds(const struct log_folder *folder, const char *name, int fd);
void log_folder_remove(const struct log_folder *folder, const char *name);

/* Removes the oldest files that any daemon wrote under these names, except `in_use`, ended by NULL.
 */
void log_folder_prune(struct log_folder *folder, struct retention limits,
		      const char *const *in_use);

/* The cause, for an errno of log_folder_open() or of a write. */
const char *log_folder_error(int error);
