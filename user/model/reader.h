/* Reads a recording as a stream of rows. */
#pragma once

#include "model/bytes.h"
#include "model/row.h"

#define READER_LINE_LIMIT (4 << 20)

/*
 * Puts each row that `bytes` hold, plain or packed, into `sink`. Any notes, and the one line that
 * says why a recording is refused, go to message() under `name`. Returns 0, or a negative errno
 * once it has said why.
 */
int reader_read(struct byte_source bytes, const char *name, bool with_notes,
		const struct row_sink *sink);
