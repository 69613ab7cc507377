/* Reads a recording as a stream of rows. */
#pragma once

#include "model/bytes.h"
#include "model/row.h"

#define READER_LINE_LIMIT (4 << 20)
/* A symbol of the greatest length, with every byte spelled \xNN. */
#define READER_TEXT_LIMIT (256 << 10)
/* Of `host` and `recording`, which are copied into each line of many tables. */
#define READER_LABEL_LIMIT 1024

/*
 * Puts each row that `bytes` hold, plain or packed, into `sink`. Any notes, and the one line that
 * says why a recording is refused, go to message() under `name`. Returns 0, or a negative errno
 * once it has said why.
 */
int reader_read(struct byte_source bytes, const char *name, bool with_notes,
		const struct row_sink *sink);
