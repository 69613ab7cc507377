/* Puts the files of a report into a folder. */
#pragma once

#include "output/bundle.h"

/*
 * Finishes `bundle`, and makes the folder if it is missing. Each file is replaced whole or not at
 * all. Only what an earlier report left there unchanged is ever replaced or removed, so never a
 * recording. Returns the exit status, having reported a failure.
 */
int deliver_folder(const char *path, struct bundle *bundle);

/* The same for files that are too large for memory. NULL, once it has said why. */
struct folder *deliver_folder_begin(const char *path);

/* `name` is plain, and never a job's text. The stream lasts until the end. */
FILE *deliver_folder_add(struct folder *folder, const char *name);

/* Frees `folder`. No file is replaced unless `keep` is set and all were written. */
int deliver_folder_end(struct folder *folder, bool keep);
