/* Picks, of an interpreter's functions, those that make its steps. */
#pragma once

#include "bpf/python.h"
#include "probe/symbols.h"
#include "python/objects.h"
#include "source/trace.h"

/* A py:QUALNAME of the user's, and what has become of it in all processes. */
struct wanted {
	const struct spec *spec;
	unsigned int probe;
	bool found, watched, called, refusal_said;
	const char *refusal; /* of a function of that name, as words that follow "it" */
	struct near_names near;
};

struct wishes {
	struct wanted *items;
	size_t count, capacity;
	bool vllm;
	_Atomic bool abandoned;
};

struct python_match {
	struct python_code code;
	struct wanted *wanted; /* NULL for vLLM's */
	int merit;
	char module[NAME_BYTES];
};

/* The best come first. The one beyond those that can be watched shows that some were left out. */
struct python_matches {
	struct python_match items[WATCHED_FUNCTIONS + 1];
	size_t count;
};

/* Improves `matches`. Returns false where a function may have been missed. */
bool matches_find(struct python_matches *matches, const struct objects *objects,
		  struct wishes *wishes);
