/* The [FILE:]SYMBOL that names a function on the command line. */
#pragma once

#include <stdbool.h>

enum spec_type {
	SPEC_SYMBOL,
	SPEC_PYTHON, /* py:QUALNAME */
	SPEC_RANGE,  /* range:NAME */
};

struct spec {
	enum spec_type type;
	char *text;   /* as the user wrote it */
	char *file;   /* a path or a base name; NULL for any file */
	char *symbol; /* or the qualified name, or the range's */
};

/* Returns NULL, or a constant sentence on what is wrong with `text` and how to write it. */
const char *spec_parse(struct spec *spec, const char *text);
void spec_clear(struct spec *spec);

/* Whether the spec may be looked for in the file that a process has mapped under `path`. */
bool spec_covers_file(const struct spec *spec, const char *path);
