/* Reads files and folders that other programs, or other users, have written. */
#pragma once

#include <jansson.h>
#include <stddef.h>

#define STATE_FILE_MAX_BYTES (8 << 20)

struct folder_list {
	char **paths;
	size_t count, capacity;
};

/* NULL unless it is a regular file of bounded size that holds JSON. */
json_t *state_file_read(const char *path_format, ...) __attribute__((format(printf, 1, 2)));

/* A member that is a string and not empty, or NULL. `object` may be anything. */
const char *state_file_text(const json_t *object, const char *key);

/* Appends the paths of the folders in `folder`, but not those of links to folders. */
void folder_list_add(struct folder_list *list, const char *folder);

/* Appends `root` plus `pattern`, once for each folder that its "*" stands for, if it has one. */
void folder_list_expand(struct folder_list *list, const char *root, const char *pattern);
void folder_list_clear(struct folder_list *list);
