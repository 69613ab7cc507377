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

/*
 * These print the cause, once, and return false when the file cannot be written. A flush waits only
 * for a reader that is far behind, and never beyond a signal or `duration_ns`, unless that is 0.
 */
bool recording_file_commit(struct recording_file *file, int64_t duration_ns);
bool recording_file_flush(struct recording_file *file);

/* Once detached, waits until the reader has it all. Meanwhile a signal ends the process. */
bool recording_file_drain(struct recording_file *file);
