/* Lets the kernel walk a process's Python frames, and names those that it has copied. */
#include "stack/python_frames.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "model/alloc.h"
#include "model/table.h"
#include "stack/python_codes.h"

#define MAX_RELATIVES 4
#define MAX_WARNINGS 16

enum standing {
	STANDING_NONE,
	STANDING_LOADING, /* the interpreter's file is mapped only in part */
	STANDING_WALKED,
	STANDING_REFUSED,
};

struct surveyed {
	uint32_t key;
	enum standing standing;
	struct interpreter interpreter;
	struct python_process layout;
	int memory_fd;
	struct code_range *ranges; /* of the interpreter's own files */
	size_t range_count, range_capacity;
	UT_hash_handle hh;
};

struct python_frames {
	int map_fd;
	struct surveyed *processes;
	size_t loading;
	struct interpreter_files *files;
	struct pages *pages;
	struct python_codes *codes;
	char *warnings[MAX_WARNINGS];
	size_t warning_count, warnings_taken;
};

struct python_frames *python_frames_new(struct tracker *tracker)
{
	struct python_frames *python = alloc_zeroed(1, sizeof(*python));

	python->map_fd = bpf_map__fd(tracker_map(tracker, "ss_python"));
	python->files = interpreter_files_new();
	python->pages = pages_new();
	python->codes = python_codes_new();
	return python;
}

void python_frames_free(struct python_frames *python)
{
	if (!python)
		return;
	while (python->processes)
		python_frames_forget(python, python->processes->key);
	for (size_t i = 0; i < python->warning_count; i++)
		free(python->warnings[i]);
	python_codes_free(python->codes);
	pages_free(python->pages);
	interpreter_files_free(python->files);
	free(python);
}

static struct surveyed *find(const struct python_frames *python, uint32_t key)
{
	struct surveyed *process;

	HASH_FIND(hh, python->processes, &key, sizeof(key), process);
	return process;
}

static void set_standing(struct python_frames *python, struct surveyed *process,
			 enum standing standing)
{
	python->loading -= process->standing == STANDING_LOADING;
	python->loading += standing == STANDING_LOADING;
	process->standing = standing;
}

/* Takes `cause`. A job's many processes share one warning. */
static void refuse(struct python_frames *python, struct surveyed *process, char *cause)
{
	bool is_new = python->warning_count < MAX_WARNINGS;

	set_standing(python, process, STANDING_REFUSED);
	for (size_t i = 0; i < python->warning_count; i++)
		is_new &= strcmp(python->warnings[i], cause) != 0;
	if (is_new)
		python->warnings[python->warning_count++] = cause;
	else
		free(cause);
}

char *python_frames_take_warning(struct python_frames *python)
{
	if (python->warnings_taken == python->warning_count)
		return NULL;
	return alloc_printf("A traced Python %s, so its stacks have native frames only.",
			    python->warnings[python->warnings_taken++]);
}

static struct python_process layout_for_kernel(const struct interpreter *interpreter)
{
	const struct cpython_layout *layout = &interpreter->layout;

	return (struct python_process){
		.main_interpreter = interpreter_main_pointer(interpreter),
		.frames = layout->frames,
		.calls = layout->calls,
		.threads = layout->threads,
		.code_first_line = layout->code_first_line,
		.code_line_table = layout->code_line_table,
		.code_filename = layout->code_filename,
		.code_name = layout->code_qualname ? layout->code_qualname : layout->code_name,
		.code_version = layout->code_version,
		.ascii_size = layout->ascii_size,
		.compact_size = layout->compact_size,
	};
}

static void try_layout(struct python_frames *python, struct surveyed *process)
{
	pages_reset(python->pages, process->memory_fd);
	if (!interpreter_learn_layout(&process->interpreter, python->pages)) {
		if (process->interpreter.refusal)
			refuse(python, process,
			       alloc_printf("is %s", process->interpreter.refusal));
		return;
	}
	process->layout = layout_for_kernel(&process->interpreter);
	if (bpf_map_update_elem(python->map_fd, &process->key, &process->layout, BPF_ANY) == 0)
		set_standing(python, process, STANDING_WALKED);
	else
		refuse(python, process, alloc_printf("found no room in the kernel (%m)"));
}

void python_frames_retry(struct python_frames *python)
{
	for (struct surveyed *each = python->processes; each && python->loading;
	     each = each->hh.next)
		if (each->standing == STANDING_LOADING)
			try_layout(python, each);
}

static void locate(struct python_frames *python, struct surveyed *process, pid_t thread)
{
	if (!interpreter_locate(&process->interpreter, python->files, thread, true))
		return;

	char *path = alloc_printf("/proc/%d/mem", thread);

	process->memory_fd = open(path, O_RDONLY | O_CLOEXEC);
	if (process->memory_fd >= 0)
		set_standing(python, process, STANDING_LOADING);
	else if (errno != ENOENT && errno != ESRCH)
		refuse(python, process, alloc_printf("cannot be read (%m)"));
	free(path);
}

/* A program that has the interpreter linked into it has frames of its own too, so it is not one. */
static bool is_interpreter_file(const char *path)
{
	const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;

	if (strncmp(name, "lib", 3) == 0)
		name += 3;
	return strcmp(name, "python") == 0 || strncmp(name, "python3", 7) == 0;
}

void python_frames_survey(struct python_frames *python, uint32_t key,
			  const struct code_files *files)
{
	struct surveyed *process = find(python, key);
	bool is_first = !process;

	if (!files->thread)
		return;
	if (is_first) {
		process = alloc_zeroed(1, sizeof(*process));
		process->key = key;
		process->memory_fd = -1;
		HASH_ADD(hh, python->processes, key, sizeof(key), process);
	}
	process->range_count = 0;
	for (size_t i = 0; i < files->range_count; i++)
		if (is_interpreter_file(files->items[files->ranges[i].file].path))
			*ARRAY_PUSH(process->ranges, process->range_count,
				    process->range_capacity) = files->ranges[i];
	if (process->standing == STANDING_NONE && (is_first || process->range_count))
		locate(python, process, files->thread);
	if (process->standing == STANDING_LOADING)
		try_layout(python, process);
}

void python_frames_forget(struct python_frames *python, uint32_t key)
{
	struct surveyed *process = find(python, key);

	if (!process)
		return;
	if (process->standing == STANDING_WALKED)
		bpf_map_delete_elem(python->map_fd, &key);
	set_standing(python, process, STANDING_NONE);
	if (process->memory_fd >= 0)
		close(process->memory_fd);
	HASH_REMOVE(python->processes, process);
	free(process->ranges);
	free(process);
}

static const struct named_code *read_code(struct python_frames *python,
					  const struct surveyed *process,
					  const struct python_frame *frame)
{
	pages_reset(python->pages, process->memory_fd);
	return python_codes_read(python->codes,
				 &(struct objects){ &process->interpreter, python->pages },
				 &process->layout, frame);
}

/* A worker that has ended leaves its code in the process that forked it. `own` may be NULL. */
static const struct named_code *read_from_relatives(struct python_frames *python,
						    const struct surveyed *own,
						    const struct python_frame *frame)
{
	const struct named_code *code = NULL;
	int left = PYTHON_CHECK_TEXTS(frame->check) ? MAX_RELATIVES : 0;

	for (const struct surveyed *each = python->processes; each && left && !code;
	     each = each->hh.next) {
		if (each == own || each->standing != STANDING_WALKED ||
		    (own && each->layout.main_interpreter != own->layout.main_interpreter))
			continue;
		code = read_code(python, each, frame);
		left--;
	}
	return code;
}

static const struct surveyed *find_walked(const struct python_frames *python, uint32_t key)
{
	const struct surveyed *process = find(python, key);

	return process && process->standing == STANDING_WALKED ? process : NULL;
}

bool python_frames_name(struct python_frames *python, uint32_t key,
			const struct python_frame *frame, struct frames *frames)
{
	const struct surveyed *process = find_walked(python, key);
	const struct named_code *code = python_codes_find(python->codes, frame);

	if (!code && process)
		code = read_code(python, process, frame);
	if (!code)
		code = read_from_relatives(python, process, frame);
	if (code)
		return named_code_describe(code, frame, frames);
	frames_add(frames, &(struct frame){ .python = true });
	return true;
}

bool python_frames_is_interpreter(const struct python_frames *python, uint32_t key,
				  uint64_t address)
{
	const struct surveyed *process = find_walked(python, key);

	for (size_t i = 0; process && i < process->range_count; i++)
		if (process->ranges[i].start <= address && address < process->ranges[i].end)
			return true;
	return false;
}
