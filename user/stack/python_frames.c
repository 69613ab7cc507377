/* Lets the kernel walk a process's Python frames, and names those that it has copied. */
#include "stack/python_frames.h"

#include <stdlib.h>

#include "model/alloc.h"

struct python_frames {
	struct tracker *tracker;
};

struct python_frames *python_frames_new(struct tracker *tracker)
{
	struct python_frames *python = alloc_zeroed(1, sizeof(*python));

	python->tracker = tracker;
	return python;
}

void python_frames_free(struct python_frames *python)
{
	free(python);
}

void python_frames_survey(struct python_frames *python, uint32_t key,
			  const struct code_files *files)
{
	(void)python, (void)key, (void)files;
}

void python_frames_forget(struct python_frames *python, uint32_t key)
{
	(void)python, (void)key;
}

bool python_frames_name(struct python_frames *python, uint32_t key,
			const struct python_frame *frame, struct frames *frames)
{
	(void)python, (void)key, (void)frame, (void)frames;
	return false;
}

bool python_frames_is_interpreter(const struct python_frames *python, uint32_t key,
				  uint64_t address)
{
	(void)python, (void)key, (void)address;
	return false;
}

char *python_frames_take_warning(struct python_frames *python)
{
	(void)python;
	return NULL;
}
