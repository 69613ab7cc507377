/* The names and lines of the code objects that frames have been seen to run. */
#pragma once

#include "bpf/cpython.h"
#include "bpf/stack.h"
#include "python/objects.h"
#include "stack/frame.h"

struct python_codes;
struct named_code;

/* One for all processes: a frame's check tells whether it runs the same code as another's. */
struct python_codes *python_codes_new(void);
void python_codes_free(struct python_codes *codes);

/* These return NULL, or what stays valid until the next read. */
const struct named_code *python_codes_find(struct python_codes *codes,
					   const struct python_frame *frame);
/* Fails where the process no longer has the frame's code at that address. */
const struct named_code *python_codes_read(struct python_codes *codes,
					   const struct objects *objects,
					   const struct python_process *layout,
					   const struct python_frame *frame);

/* Appends the frame. Returns false, and appends nothing, for code that is the interpreter's own. */
bool named_code_describe(const struct named_code *code, const struct python_frame *frame,
			 struct frames *frames);
