/*
 * Finds in a function's x86-64 code where it has a structure's fields.
 *
 * Bytes are matched without regard to where instructions or functions start, so an answer is a
 * candidate, which the caller confirms by its relation to others. Other machines give none.
 */
#pragma once

#include "runtime/runtime.h"

#define GETTER_BYTES 1536

struct getter {
	const struct runtime_file *file;
	uint64_t address;
	size_t size; /* 0 if the function is missing */
	uint8_t code[GETTER_BYTES];
};

/* Follows a function that only jumps to another. */
void getter_read(struct getter *getter, const struct runtime_file *file, const char *symbol);

/*
 * The offset of the first 32-bit field that is copied to where a pointer points, or -1. `holder`,
 * which may be NULL, gets the offset of the pointer that was loaded just before to reach it, or -1.
 */
int64_t getter_field(const struct getter *getter, int64_t *holder);

/* The first 32-bit constant that is stored to where a pointer points, or -1. */
int64_t getter_constant(const struct getter *getter);

/* As getter_field(), for a function that it calls and that does nothing else. */
int64_t getter_callee_field(const struct getter *getter);
/* The offset of an array of `bytes` that a function which it calls has copied, or -1. */
int64_t getter_callee_array(const struct getter *getter, uint32_t bytes);

/* Whether a function that it calls loads 64 bits at that small offset in an array's element. */
bool getter_callee_loads_element(const struct getter *getter, uint8_t offset);

/* Whether it takes a field's address, or loads it. */
bool getter_takes_address(const struct getter *getter, int64_t offset);
bool getter_loads_pointer(const struct getter *getter, int64_t offset);

/* The variable's address that the instruction at `position` takes, also from the GOT, or 0. */
uint64_t getter_variable(const struct getter *getter, size_t position);
/* Whether the instruction at `position` multiplies by `factor`. */
bool getter_multiplies(const struct getter *getter, size_t position, uint32_t factor);
