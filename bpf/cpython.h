/* Where CPython keeps a thread's frames, for the programs that walk them. */
#pragma once

#include <linux/types.h>

/* Offsets in bytes. */
struct cpython_frames {
	__u32 cframe;	     /* in a thread state; 0 where that holds the top frame itself */
	__u32 current_frame; /* in the cframe, or in the thread state */
	__u32 previous, code, instruction;
	__u32 instruction_is_index; /* 32 bits that count code units, rather than a pointer */
};

/* Offsets that tie frames to their thread and to the native frames that run them; 0 for none. */
struct cpython_calls {
	__u32 thread_id;
	__u32 cframe, cframe_previous; /* before 3.12, each evaluation loop has one on its stack */
	__u32 is_entry; /* in 3.11, marks a loop's first frame; in 3.10 each has its own loop */
	__u32 owner;	/* from 3.12, a loop has an entry frame on its stack, which this marks */
};

/* What the walk of stacks knows of a process. */
struct python_process {
	__u64 main_interpreter; /* where the pointer to it lies, which is NULL until it starts */
	struct cpython_frames frames;
	struct cpython_calls calls;
	__u32 threads;
	__u32 code_first_line, code_line_table;
	__u32 code_filename, code_name;
	__u32 code_version; /* 0 before 3.12 */
	__u32 ascii_size, compact_size;
};

/* The same in every version. */
enum {
	CPYTHON_BYTES_SIZE = 16,
	CPYTHON_BYTES_DATA = 32,
	CPYTHON_STRING_LENGTH = 16,
	CPYTHON_STRING_STATE = 32,
	CPYTHON_THREAD_NEXT = 8,
	CPYTHON_THREAD_INTERPRETER = 16,
	CPYTHON_OWNER_ENTRY = 3, /* and above */
};

#define CPYTHON_STRING_WIDTH(state) ((state) >> 2 & 7)
#define CPYTHON_STRING_COMPACT 0x20
#define CPYTHON_STRING_ASCII 0x40

/* 3.14 keeps tags in the low bits of a frame's code. */
#define CPYTHON_UNTAG(reference) ((reference) & ~3ULL)
