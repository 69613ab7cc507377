/* Tells the user's own code from that of allocators, runtimes and installed libraries. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum code_rank {
	CODE_RUNTIME, /* of a language; or an allocator, or unknown code */
	CODE_LIBRARY, /* installed */
	CODE_PROGRAM, /* installed; or an installed Python package */
	CODE_OWN_WITHOUT_LINE,
	CODE_OWN,
};

/* What a frame says. A string is NULL, and the line 0, where it is unknown. */
struct code {
	const char *function, *file, *module;
	uint32_t line;
	bool python;
};

#define CODE_OF(frame)                                                                     \
	(&(struct code){ (frame)->function, (frame)->file, (frame)->module, (frame)->line, \
			 (frame)->python })

/* The folder in the first `length` bytes of the path; NULL for none. */
struct code_environment {
	const char *path;
	size_t length;
};

/* An environment may lie anywhere. A stack gives it away by using its Python or its runtimes. */
struct code_environment code_environment(const struct code *frame);

enum code_rank code_rank(const struct code *frame, struct code_environment environment);
bool code_is_allocator(const struct code *frame);

/* Whether the path, which may be NULL, is the in-process library's. */
bool code_is_stepscope(const char *module);
