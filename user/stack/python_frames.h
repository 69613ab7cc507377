/* Lets the kernel walk a process's Python frames, and names those that it has copied. */
#pragma once

#include <sys/types.h>

#include "bpf/stack.h"
#include "stack/frame.h"
#include "target/code.h"
#include "target/tracker.h"

struct python_frames;

/* For one thread at a time. */
struct python_frames *python_frames_new(struct tracker *tracker);
void python_frames_free(struct python_frames *python);

/* A process's code has been listed, for the first time or anew. It may be about to start. */
void python_frames_survey(struct python_frames *python, uint32_t key,
			  const struct code_files *files);
/* Looks again at interpreters that the loader was still mapping. Without any, it costs nothing. */
void python_frames_retry(struct python_frames *python);
void python_frames_forget(struct python_frames *python, uint32_t key);

/*
 * Appends the frame's qualified name, file and line. It is called within milliseconds of the copy,
 * and reads the process only for code that it has not seen. Returns false for a frame that the
 * interpreter made for itself, and appends nothing then. A frame whose code is gone has no name.
 */
bool python_frames_name(struct python_frames *python, uint32_t key,
			const struct python_frame *frame, struct frames *frames);

/* Whether an address lies in the code of the program or library that holds the interpreter. */
bool python_frames_is_interpreter(const struct python_frames *python, uint32_t key,
				  uint64_t address);

/* The oldest sentence on an interpreter that cannot be read, to free(); or NULL. */
char *python_frames_take_warning(struct python_frames *python);
