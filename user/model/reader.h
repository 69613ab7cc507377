/* Reads a recording as a stream of rows. */
#pragma once

#include "model/row.h"

#define READER_LINE_LIMIT (4 << 20)

/*
 * Puts each row that `fd` holds into `sink`. Notes, and the one line that says why a recording is
 * refused, go to message() under `name`. Returns 0, or a negative errno once it has said why.
 */
int reader_read(int fd, const char *name, const struct row_sink *sink);
