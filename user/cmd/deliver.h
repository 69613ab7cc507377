/* Puts a finished text where the user asked for it. */
#pragma once

#include <stddef.h>

/*
 * `path` is "-" for standard output. A file is replaced whole or not at all.
 * Returns the exit status, having reported a failure.
 */
int deliver(const char *path, const char *text, size_t length);

/* Replaces the entry `name` of an open folder, never what it links to. Returns 0 or -errno. */
int deliver_at(int folder, const char *name, const char *text, size_t length);
