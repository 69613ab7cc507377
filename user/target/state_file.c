/* Reads files and folders that other programs, or other users, have written. */
#include "target/state_file.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "model/alloc.h"
#include "target/procfs.h"

json_t *state_file_read(const char *path_format, ...)
{
	char path[PATH_MAX], *text = NULL;
	va_list arguments;
	struct stat status;
	size_t size = 0;

	va_start(arguments, path_format);
	vsnprintf(path, sizeof(path), path_format, arguments);
	va_end(arguments);

	/* O_PATH, because merely opening a FIFO or a device has effects. */
	int handle = open(path, O_PATH | O_NOFOLLOW | O_CLOEXEC);

	if (handle < 0)
		return NULL;
	if (fstat(handle, &status) == 0 && S_ISREG(status.st_mode) && status.st_size > 0 &&
	    status.st_size <= STATE_FILE_MAX_BYTES)
		text = procfs_read(&size, "/proc/self/fd/%d", handle);
	close(handle);

	/* runc writes unsigned 64-bit limits, which are beyond Jansson's integers. */
	json_t *value = text ? json_loadb(text, size, JSON_DECODE_INT_AS_REAL, NULL) : NULL;

	free(text);
	return value;
}

const char *state_file_text(const json_t *object, const char *key)
{
	const char *text = json_string_value(json_object_get(object, key));

	return text && *text ? text : NULL;
}

static bool is_folder(DIR *parent, const struct dirent *entry)
{
	struct stat status;

	if (entry->d_type != DT_UNKNOWN)
		return entry->d_type == DT_DIR;
	return fstatat(dirfd(parent), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
	       S_ISDIR(status.st_mode);
}

static void add_each(struct folder_list *list, const char *folder, const char *suffix)
{
	DIR *parent = opendir(folder);

	if (!parent)
		return;
	for (struct dirent *entry; (entry = readdir(parent));)
		if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0 &&
		    is_folder(parent, entry))
			*ARRAY_PUSH(list->paths, list->count, list->capacity) =
				alloc_printf("%s/%s%s", folder, entry->d_name, suffix);
	closedir(parent);
}

void folder_list_add(struct folder_list *list, const char *folder)
{
	add_each(list, folder, "");
}

void folder_list_expand(struct folder_list *list, const char *root, const char *pattern)
{
	const char *star = strstr(pattern, "/*");

	if (!star) {
		*ARRAY_PUSH(list->paths, list->count, list->capacity) =
			alloc_printf("%s%s", root, pattern);
		return;
	}

	char *folder = alloc_printf("%s%.*s", root, (int)(star - pattern), pattern);

	add_each(list, folder, star + 2);
	free(folder);
}

void folder_list_clear(struct folder_list *list)
{
	for (size_t i = 0; i < list->count; i++)
		free(list->paths[i]);
	free(list->paths);
	*list = (struct folder_list){ 0 };
}
