/* Finds the CPython in a process, and checks that its layout is a known one. */
#include "python/interpreter.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "model/alloc.h"
#include "probe/file_version.h"
#include "probe/inspector.h"
#include "probe/reopen.h"
#include "target/procfs.h"

#define KEPT_FILES 32

/* All are exported, so a stripped build has them. */
static const char *const symbol_names[SYMBOL_COUNT] = {
	[SYMBOL_CODE_TYPE] = "PyCode_Type",	 [SYMBOL_FUNCTION_TYPE] = "PyFunction_Type",
	[SYMBOL_STRING_TYPE] = "PyUnicode_Type", [SYMBOL_RUNTIME] = "_PyRuntime",
	[SYMBOL_VERSION] = "Py_Version",	 [SYMBOL_NEW_IN_3_10] = "PyExc_EncodingWarning",
};

struct known_file {
	struct file_version version;
	uint64_t offsets[SYMBOL_COUNT]; /* from where its first byte is mapped, or 0 */
};

struct interpreter_files {
	struct inspector *inspector;
	struct known_file items[KEPT_FILES];
	size_t added;
};

struct interpreter_files *interpreter_files_new(void)
{
	struct interpreter_files *files = alloc_zeroed(1, sizeof(*files));

	files->inspector = inspector_new();
	return files;
}

void interpreter_files_free(struct interpreter_files *files)
{
	inspector_free(files->inspector);
	free(files);
}

/* `handle` is an O_PATH descriptor, which keeps a mapped device from being opened. */
static const struct known_file *learn_file(struct interpreter_files *files, int handle,
					   const char *path)
{
	struct stat status;

	if (fstat(handle, &status) != 0 || !S_ISREG(status.st_mode))
		return NULL;

	struct file_version version = file_version_from(&status);

	for (size_t i = 0; i < KEPT_FILES && i < files->added; i++)
		if (file_version_equal(&files->items[i].version, &version))
			return &files->items[i];

	struct inspected_file file = { reopen_to_read(handle), -1, path };

	if (file.fd < 0)
		return NULL;

	struct known_file *known = &files->items[files->added++ % KEPT_FILES];
	struct data_symbol symbol;

	*known = (struct known_file){ .version = version };
	for (size_t i = 0; i < SYMBOL_COUNT; i++)
		if (inspector_data_symbol(files->inspector, &file, symbol_names[i], &symbol))
			known->offsets[i] =
				symbol.address - symbol.load_address + symbol.load_offset;
	close(file.fd);
	return known;
}

static void try_mapping(struct interpreter *interpreter, struct interpreter_files *files, pid_t tid,
			const char *line, const char *path)
{
	uint64_t start, end, offset;
	char link[96];

	if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %*s %" SCNx64, &start, &end, &offset) != 3 ||
	    offset)
		return;
	snprintf(link, sizeof(link), "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, tid, start, end);

	int handle = open(link, O_PATH | O_CLOEXEC);

	if (handle < 0)
		return;

	const struct known_file *known = learn_file(files, handle, path);

	close(handle);
	/* A program that links libpython may hold the live copies of some of its variables. */
	for (size_t i = 0; known && i < SYMBOL_COUNT; i++)
		if (!interpreter->symbols[i] && known->offsets[i])
			interpreter->symbols[i] = start + known->offsets[i];
}

bool interpreter_locate(struct interpreter *interpreter, struct interpreter_files *files, pid_t tid,
			bool embedded)
{
	char *maps = procfs_read(NULL, "/proc/%d/maps", tid), *rest = maps;
	bool is_executable = true;

	embedded |= maps && strstr(maps, "/libpython");
	for (const char *line; (line = strsep(&rest, "\n"));) {
		const char *path = strchr(line, '/'), *name = strrchr(line, '/');

		if (!path)
			continue;
		if ((embedded && is_executable) || strncmp(name, "/python", 7) == 0 ||
		    strncmp(name, "/libpython", 10) == 0)
			try_mapping(interpreter, files, tid, line, path);
		is_executable = false;
	}
	free(maps);
	if (interpreter->symbols[SYMBOL_RUNTIME] && interpreter->symbols[SYMBOL_CODE_TYPE])
		return true;
	*interpreter = (struct interpreter){ 0 };
	return false;
}

/* False until the loader has relocated the file. */
static bool is_loaded(const struct interpreter *interpreter, struct pages *pages)
{
	uint64_t name =
		pages_word(pages, interpreter->symbols[SYMBOL_CODE_TYPE] + CPYTHON_TYPE_NAME);
	char text[sizeof("code")];

	return pages_read(pages, name, text, sizeof(text)) &&
	       memcmp(text, "code", sizeof(text)) == 0;
}

static bool sizes_agree(const struct interpreter *interpreter, struct pages *pages)
{
	const uint64_t *symbols = interpreter->symbols;

	return pages_word(pages, symbols[SYMBOL_CODE_TYPE] + CPYTHON_TYPE_BASIC_SIZE) ==
		       interpreter->layout.code_size &&
	       pages_word(pages, symbols[SYMBOL_FUNCTION_TYPE] + CPYTHON_TYPE_BASIC_SIZE) ==
		       interpreter->layout.function_size;
}

bool interpreter_learn_layout(struct interpreter *interpreter, struct pages *pages)
{
	const uint64_t *symbols = interpreter->symbols;
	uint8_t runtime[CPYTHON_RUNTIME_BYTES] = { 0 };
	bool loaded = is_loaded(interpreter, pages);

	pages_read(pages, symbols[SYMBOL_RUNTIME], runtime, sizeof(runtime));
	interpreter->version = symbols[SYMBOL_VERSION]
				       ? (uint32_t)pages_word(pages, symbols[SYMBOL_VERSION])
			       : symbols[SYMBOL_NEW_IN_3_10] ? CPYTHON_3_10
							     : 0;

	const char *refusal = cpython_layout(interpreter->version, runtime, &interpreter->layout);

	if (!refusal && sizes_agree(interpreter, pages))
		return true;
	/* A free-threaded build has its types' names elsewhere, so it never seems loaded. */
	if (loaded || (refusal && cpython_publishes_offsets(runtime)))
		interpreter->refusal = refusal ? refusal : "a build with an unknown layout";
	return false;
}

uint64_t interpreter_main_pointer(const struct interpreter *interpreter)
{
	return interpreter->symbols[SYMBOL_RUNTIME] + interpreter->layout.interpreters + 8;
}

bool interpreter_is_ready(struct interpreter *interpreter, struct pages *pages)
{
	const struct cpython_layout *layout = &interpreter->layout;

	if (interpreter->refusal ||
	    (!interpreter->state && !interpreter_learn_layout(interpreter, pages)))
		return false;
	interpreter->state = pages_word(pages, interpreter_main_pointer(interpreter));

	uint64_t thread = pages_word(pages, interpreter->state + layout->threads);

	return interpreter->state &&
	       pages_word(pages, thread + CPYTHON_THREAD_INTERPRETER) == interpreter->state;
}
