/* The named frames of a call stack. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* It owns its strings, each of which is NULL where it is unknown. */
struct frame {
	char *function; /* demangled, without parameters */
	char *file;
	char *module;	 /* the path of the program or library; NULL for Python and unknown code */
	uint64_t offset; /* in the module's file, or the address in unknown code */
	uint32_t line;	 /* 0 where it is unknown */
	bool inlined;	 /* into the next */
	bool python;
};

/* Innermost first. Start from zeroes. */
struct frames {
	struct frame *items;
	size_t count, capacity;
};

/* Appends a copy. */
void frames_add(struct frames *frames, const struct frame *frame);
void frames_clear(struct frames *frames);
