/*
 * The one way to a file that stepscope writes, on which nothing that another user has planted is
 * followed or written to.
 *
 * Root, this process's user and the one who ran sudo are trusted. A link of the last, or in a
 * folder of theirs, leads only where that user may write, since any job of theirs could have made
 * it. Functions that return an int return a negative errno, or one of the refusals below, on
 * failure.
 */
#pragma once

#include <dirent.h>
#include <stdbool.h>
#include <sys/stat.h>

enum {
	REFUSED_FOREIGN_LINK = 4096, /* above every errno */
	REFUSED_FOREIGN_FILE,
	REFUSED_HARD_LINK,
	REFUSED_BEYOND_INVOKER,
	REFUSED_SWAPPED,
};

struct safe_path {
	int folder;
	char *name;
	int handle; /* O_PATH, or -1 where there is no such file yet */
	struct stat status;
	bool is_descriptor; /* it is open already, as /dev/stdout and /dev/fd/63 are */
};

/* Follows the links that may be followed, also the last. Clear it whatever the result. */
int safe_path_find(struct safe_path *found, const char *path);
void safe_path_clear(struct safe_path *found);

/* Opens the file that was found, unless it may have been planted. */
int safe_path_open(const struct safe_path *found, int flags);

/* Returns an O_PATH descriptor. With a `mode` other than 0, it makes the missing folders. */
int safe_path_folder(const char *path, mode_t mode);

/* A new file, which under sudo belongs to who ran it. */
int safe_path_create(int folder, const char *name, int flags, mode_t mode);

/* Opens the file, or creates it; `created` says which. Clear `found` whatever the result. */
int safe_path_open_or_create(struct safe_path *found, const char *path, int flags, mode_t mode,
			     bool *created);

/* These follow no link, and work also where a file server gives root no rights. */
int safe_path_open_entry(int folder, const char *name, int flags);
int safe_path_list(int folder, struct dirent ***entries); /* sorted, as by scandir() */
int safe_path_rename(int folder, const char *from, const char *to);
int safe_path_remove(int folder, const char *name);

bool safe_path_trusts(uid_t owner);

/*
 * For verbs that write no recording. Without privileges, they then follow anyone's link, as other
 * programs do, except in a folder where everyone may write.
 */
void safe_path_allow_team_links(void);

/* For a positive error. The remedy is `usual` unless it is a refusal. */
const char *safe_path_cause(int error);
const char *safe_path_remedy(int error, const char *usual);
