/* Puts a finished text where the user asked for it. */
#pragma once

#include "cmd/deliver_draft.h"

/*
 * `path` is "-" for standard output. A file is replaced whole or not at all.
 * Returns the exit status, having reported a failure.
 */
int deliver(const char *path, const char *text, size_t length);

/* The same for what is too large for memory: write to the draft's stream in between. */
void deliver_begin(struct draft *draft, const char *path);
int deliver_end(struct draft *draft, const char *path);

/* Prints the cause and the remedy of a negative error. */
void deliver_explain(const char *path, int error);

/* Replaces the entry `name` of an open folder, never what it links to. Returns 0 or -errno. */
int deliver_at(int folder, const char *name, const char *text, size_t length);
