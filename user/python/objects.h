/*
 * Reads a running interpreter's objects from outside. The job goes on changing them, so every walk
 * is bounded and every object's type is checked.
 */
#pragma once

#include "python/interpreter.h"

#define NAME_BYTES 256

struct objects {
	const struct interpreter *interpreter;
	struct pages *pages;
};

struct python_code {
	uint64_t address, entry;
	uint64_t name_address; /* tells it from a later one at the same address */
	bool suspends, immortal;
	char qualname[NAME_BYTES]; /* in 3.10, the bare name unless it came from a function */
};

/* A string as UTF-8. One that is too long fails. */
bool objects_text(const struct objects *objects, uint64_t address, char *text, size_t size);
bool objects_string(const struct objects *objects, uint64_t address, char text[NAME_BYTES]);
bool objects_code(const struct objects *objects, uint64_t address, struct python_code *code);
bool objects_code_lives(const struct objects *objects, const struct python_code *code);

/*
 * Visits every function, with the address of its module's name, until `visit` returns false.
 * Returns false where some may have been missed.
 */
bool objects_each_function(const struct objects *objects,
			   bool (*visit)(void *context, const struct python_code *code,
					 uint64_t module),
			   void *context);

/* Visits the code of every thread's frames, the innermost first. */
void objects_each_frame(const struct objects *objects,
			void (*visit)(void *context, uint64_t code, unsigned int callers),
			void *context);

uint64_t objects_module_count(const struct objects *objects);
bool objects_has_module(const struct objects *objects, const char *name);
