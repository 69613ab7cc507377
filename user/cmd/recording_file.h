/*
 * The file that `record -o` writes. It is opened early, so that a bad path is found first, but an
 * existing file keeps its content until tracing has really begun.
 */
#pragma once

#include "model/row.h"

struct recording_file;

/* `pattern` may be "-" or hold %h and %t. Prints the cause and returns NULL on failure. */
struct recording_file *recording_file_open(const char *pattern, const char *host);

/* Removes a new file that was never committed. */
void recording_file_close(struct recording_file *file);

void recording_file_put(struct recording_file *file, const struct row *row);

/* Both print the cause, once, and return false when the file cannot be written. */
bool recording_file_commit(struct recording_file *file);
bool recording_file_flush(struct recording_file *file);
