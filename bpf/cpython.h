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

/* 3.14 keeps tags in the low bits of a frame's code. */
#define CPYTHON_UNTAG(reference) ((reference) & ~3ULL)
