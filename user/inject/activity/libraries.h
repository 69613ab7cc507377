/* Finds vendors' libraries and their functions in the job. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct wanted_function {
	const char *name;
	void *pointer; /* to the function pointer that gets it */
};

/* The first loaded library whose file name begins so. `path` has room for PATH_MAX. */
bool library_path(const char *prefix, char *path);

/* The same library's handle, or NULL. */
void *library_loaded(const char *prefix);

/* Returns the name of a function that is missing, or NULL. */
const char *library_resolve(void *library, const struct wanted_function *functions, size_t count);

/* What the code at `caller` would have called, were `own` not preloaded; or NULL. */
void *library_hidden_function(const char *name, const void *own, const void *caller,
			      const char *prefix);
