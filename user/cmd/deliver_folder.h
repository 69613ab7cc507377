/* Puts the files of a report into a folder. */
#pragma once

#include "output/bundle.h"

/*
 * Finishes `bundle`, and makes the folder if it is missing. Each file is replaced whole or not at
 * all. Only what an earlier report left there unchanged is ever replaced or removed, so never a
 * recording. Returns the exit status, having reported a failure.
 */
int deliver_folder(const char *path, struct bundle *bundle);
