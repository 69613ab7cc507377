/* A temporary folder that a test fills with files, in the place of sysfs or procfs. */
#pragma once

#include <ftw.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static char tree_root[64];

static inline int tree_make(void **state)
{
	(void)state;
	snprintf(tree_root, sizeof(tree_root), "/tmp/stepscope-tree-XXXXXX");
	return !mkdtemp(tree_root);
}

/* The whole path, valid until the next call. Its folders are made. */
static inline const char *tree_path(const char *name)
{
	static char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/%s", tree_root, name);
	for (char *slash = path + strlen(tree_root); (slash = strchr(slash + 1, '/'));) {
		*slash = '\0';
		mkdir(path, 0700);
		*slash = '/';
	}
	return path;
}

/* Ends the text with a newline. */
static inline void __attribute__((format(printf, 2, 3)))
tree_put(const char *name, const char *format, ...)
{
	FILE *file = fopen(tree_path(name), "w");
	va_list arguments;

	if (!file)
		abort();
	va_start(arguments, format);
	vfprintf(file, format, arguments);
	va_end(arguments);
	fputc('\n', file);
	fclose(file);
}

static inline void tree_link(const char *name, const char *target)
{
	if (symlink(target, tree_path(name)))
		abort();
}

static inline int tree_remove_entry(const char *path, const struct stat *status, int type,
				    struct FTW *place)
{
	(void)status, (void)type, (void)place;
	return remove(path);
}

static inline int tree_delete(const char *name)
{
	return nftw(tree_path(name), tree_remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static inline int tree_remove(void **state)
{
	(void)state;
	return tree_delete("");
}
