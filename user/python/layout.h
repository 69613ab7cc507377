/* CPython's layouts, for 64-bit builds with a GIL. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "bpf/cpython.h"

#define CPYTHON_3_10 0x030a00f0 /* the last version without Py_Version */
#define CPYTHON_RUNTIME_BYTES 1024

/* The same in every version. */
enum {
	CPYTHON_OBJECT_TYPE = 8,
	CPYTHON_TYPE_NAME = 24,
	CPYTHON_TYPE_BASIC_SIZE = 32,
	CPYTHON_GC_HEAD_BYTES = 16, /* next and previous, just before the object */
	CPYTHON_DICT_USED = 16,
	CPYTHON_DICT_KEYS = 32,
	CPYTHON_FUNCTION_QUALNAME = 40,
	CPYTHON_FUNCTION_CODE = 48,
	CPYTHON_FUNCTION_MODULE = 104,
	CPYTHON_GC_COLLECTING = 200,
	CPYTHON_GC_LISTS = 4,	      /* three generations, and what gc.freeze() has put aside */
	CPYTHON_GC_LISTS_BYTES = 160, /* their heads lie within so much of the collector's state */
	CPYTHON_SUSPENDS = 0x20 | 0x80 | 0x200, /* a generator's or a coroutine's code flags */
};

/* Offsets in bytes, but for the sizes. */
struct cpython_layout {
	unsigned int minor;
	struct cpython_frames frames;
	struct cpython_calls calls;
	uint32_t interpreters; /* in _PyRuntime: the list's head, which the main one follows */
	uint32_t threads, gc, modules; /* in an interpreter */
	uint32_t gil_holder;	       /* in _PyRuntime before 3.12, then in the interpreter */
	uint32_t code_flags, code_filename, code_name, code_first_line, code_line_table;
	uint32_t code_qualname;	    /* 0 in 3.10 */
	uint32_t code_version;	    /* 0 before 3.12 */
	uint32_t code_instructions; /* in 3.10, a pointer to a bytes object of them */
	uint32_t code_size, function_size, ascii_size, compact_size;
};

/* Whether _PyRuntime begins with _Py_DebugOffsets, as it does from 3.13. */
bool cpython_publishes_offsets(const uint8_t runtime[CPYTHON_RUNTIME_BYTES]);

/*
 * `version` is a PY_VERSION_HEX, and `runtime` the start of _PyRuntime. Returns NULL, or why the
 * layout is unknown, as words that follow "it is".
 */
const char *cpython_layout(uint32_t version, const uint8_t runtime[CPYTHON_RUNTIME_BYTES],
			   struct cpython_layout *layout);
