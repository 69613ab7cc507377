/*
 * Reads the source files that a recording names, for --embed-source. Anyone may have written those
 * names, and the page gets mailed: only source text below the user's folder may get into it.
 */
#include "cmd/source_files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "model/alloc.h"
#include "model/message.h"

#define HOT_LINES 12
#define MOST_FILE_BYTES (4 << 20)
#define MOST_LINE_BYTES 240
#define MOST_EMBEDDED_BYTES (512 << 10)

struct reader {
	char *root; /* resolved */
	int folder;
	int64_t recorded_ns;
	size_t embedded_bytes;
};

static bool is_source_name(const char *path)
{
	static const char *const endings[] = {
		"c",   "h",   "cc",  "cpp", "cxx", "c++", "hh", "hpp", "hxx", "h++", "tcc",  "tpp",
		"ipp", "inl", "inc", "cu",  "cuh", "hip", "cl", "f",   "for", "ftn", "fpp",  "f77",
		"f90", "f95", "f03", "f08", "f18", "cuf", "py", "pyx", "pxd", "pxi", "rs",   "go",
		"jl",  "zig", "d",   "s",   "asm", "m",	  "mm", "y",   "l",   "upc", "chpl", "ispc",
	};
	const char *dot = strrchr(path, '.');

	for (size_t i = 0; dot && i < ARRAY_SIZE(endings); i++)
		if (!strcasecmp(dot + 1, endings[i]))
			return true;
	return false;
}

/* NULL where the resolved path is not below the root. */
static const char *within(const struct reader *reader, const char *resolved)
{
	size_t length = strcmp(reader->root, "/") ? strlen(reader->root) : 0;

	return !strncmp(resolved, reader->root, length) && resolved[length] == '/'
		       ? resolved + length + 1
		       : NULL;
}

/* Follows no link, so that a path cannot be bent once it has been resolved. */
static int open_regular(const struct reader *reader, const char *path, struct stat *status)
{
	char *copy = alloc_string(path), *name = copy, *slash;
	int folder = fcntl(reader->folder, F_DUPFD_CLOEXEC, 0), file = -1;

	for (; folder >= 0 && (slash = strchr(name, '/')); name = slash + 1) {
		int parent = folder;

		*slash = '\0';
		folder = openat(parent, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
		close(parent);
	}
	/* Merely opening a device may set it off. */
	if (folder >= 0 && !fstatat(folder, name, status, AT_SYMLINK_NOFOLLOW) &&
	    S_ISREG(status->st_mode))
		file = openat(folder, name,
			      O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	if (file >= 0 && (fstat(file, status) || !S_ISREG(status->st_mode))) {
		close(file);
		file = -1;
	}
	if (folder >= 0)
		close(folder);
	free(copy);
	return file;
}

static void keep_line(struct reader *reader, struct hot_file *file, uint32_t line, const char *text,
		      size_t length)
{
	length -= length && text[length - 1] == '\r';

	size_t kept = MIN(length, MOST_LINE_BYTES);

	while (kept && kept < length && (text[kept] & 0xc0) == 0x80)
		kept--;
	reader->embedded_bytes += kept;
	*ARRAY_PUSH(file->text, file->text_count, file->text_capacity) =
		(struct source_line){ line, alloc_printf("%.*s%s", (int)kept, text,
							 kept < length ? "…" : "") };
}

static void keep_lines(struct reader *reader, struct hot_file *file, const char *text)
{
	uint32_t line = 0;

	for (const char *end; *text; text = *end ? end + 1 : end) {
		end = strchrnul(text, '\n');
		if (hot_file_shows(file, ++line))
			keep_line(reader, file, line, text, end - text);
	}
	file->shorter = file->lines[file->count - 1].line > line;
}

/* These return why the file is refused, or NULL. */
static const char *read_text(struct reader *reader, struct hot_file *file, int descriptor)
{
	char *text = alloc_zeroed(MOST_FILE_BYTES + 2, 1);
	const char *refusal = NULL;
	size_t length = 0;
	ssize_t got;

	while ((got = read(descriptor, text + length, MOST_FILE_BYTES + 1 - length)) > 0)
		length += got;
	if (got < 0)
		refusal = "it cannot be read";
	else if (length > MOST_FILE_BYTES)
		refusal = "it is larger than 4 MiB";
	else if (strlen(text) != length)
		refusal = "it is not text";
	else
		keep_lines(reader, file, text);
	free(text);
	return refusal;
}

static const char *embed(struct reader *reader, struct hot_file *file, const char *path)
{
	struct stat status;

	if (!path)
		return "it leads out of the folder";
	if (*path == '.' || strstr(path, "/."))
		return "it is hidden, or in a hidden folder";
	if (!is_source_name(path))
		return "its name is not that of a source file";
	if (reader->embedded_bytes >= MOST_EMBEDDED_BYTES)
		return "the page has 512 KiB of source already";

	int descriptor = open_regular(reader, path, &status);

	if (descriptor < 0)
		return "it is not a regular file that can be read";

	const char *refusal = read_text(reader, file, descriptor);

	close(descriptor);
	if (refusal)
		return refusal;
	file->found = alloc_string(path);
	file->newer = (double)status.st_mtim.tv_sec * 1e9 + (double)status.st_mtim.tv_nsec >
		      (double)reader->recorded_ns;
	return NULL;
}

/* A library's __init__.py or util.c is not the user's, so its folder has to match as well. */
static char *resolve_suffix(const struct reader *reader, const struct hot_file *file)
{
	for (const char *suffix = file->path; suffix; suffix = strchr(suffix, '/')) {
		suffix += strspn(suffix, "/");
		if (!*suffix || (!file->own && !strchr(suffix, '/')))
			break;
		if (!strncmp(suffix, "../", 3) || strstr(suffix, "/../"))
			continue;

		char *path = alloc_printf("%s/%s", reader->root, suffix);
		char *resolved = realpath(path, NULL);

		free(path);
		if (resolved)
			return resolved;
	}
	return NULL;
}

static void read_file(struct reader *reader, struct hot_file *file)
{
	char *resolved = *file->path == '/' ? realpath(file->path, NULL) : NULL;

	if (!resolved || !within(reader, resolved)) {
		free(resolved);
		resolved = resolve_suffix(reader, file);
	}
	if (!resolved)
		return;
	file->refusal = embed(reader, file, within(reader, resolved));
	file->state = file->refusal ? SOURCE_REFUSED : SOURCE_EMBEDDED;
	free(resolved);
}

static void tell(const struct reader *reader, const struct hot_files *files)
{
	size_t missing = 0;

	for (const struct hot_file *file = files->items; file < files->items + files->count;
	     file++) {
		if (file->state == SOURCE_EMBEDDED)
			message("embedded %zu line%s of %s%s", file->text_count,
				file->text_count == 1 ? "" : "s", file->found,
				file->newer || file->shorter
					? ", which may have changed since the recording"
					: "");
		else if (file->state == SOURCE_REFUSED)
			message("did not embed %s: %s", file->path, file->refusal);
		missing += file->state == SOURCE_NOT_FOUND && file->own;
	}
	if (!files->count)
		message("no source to embed: the recording names no lines; build the job with -g");
	if (missing)
		message("%zu source file%s not found below %s; name the sources' folder with "
			"--embed-source=FOLDER",
			missing, missing == 1 ? " was" : "s were", reader->root);
}

struct hot_files *source_files_read(const struct totals *totals, const struct findings *findings,
				    const char *folder)
{
	struct reader reader = { realpath(folder, NULL), -1, INT64_MAX, 0 };

	if (reader.root)
		reader.folder = open(reader.root, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (reader.folder < 0) {
		message("cannot use %s for --embed-source: %s; name the folder that holds the "
			"sources",
			folder, strerror(errno));
		free(reader.root);
		return NULL;
	}
	for (const struct entry *entry = totals->recordings.entries; entry; entry = entry->hh.next)
		reader.recorded_ns = MIN(reader.recorded_ns,
					 ((const struct recording_total *)entry)->parts.origin_ns);

	struct hot_files *files =
		hot_files_new(&totals->profile, findings, totals_top(totals, HOT_LINES));

	for (size_t i = 0; i < files->count; i++)
		read_file(&reader, &files->items[i]);
	tell(&reader, files);
	close(reader.folder);
	free(reader.root);
	return files;
}
