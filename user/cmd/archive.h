/*
 * Writes a recording that never ends as parts, each a file that can be read alone. No failure stops
 * it: rows that cannot be written are counted, and reported in a loss row once that can be.
 */
#pragma once

#include "cmd/log_folder.h"
#include "model/row.h"

/* 0 is the default. Any other value gives the files new names. */
struct archive_limits {
	uint64_t rotate_bytes;
	int64_t rotate_ns;
	struct retention keep;
};

bool archive_is_limited(struct archive_limits limits);

struct archive;

/*
 * `pattern` is that of -o. Prints the cause and returns NULL if no file can be made there. `losses`
 * gets a loss row for each row as it is dropped, long before a file can be told.
 */
struct archive *archive_open(const char *pattern, const char *host, struct archive_limits limits,
			     struct row_sink losses);

/* Takes back what was written, unless recording has really begun. */
void archive_close(struct archive *archive);

/* A header begins a recording, and an end row closes it. */
void archive_put(struct archive *archive, const struct row *row);

/* Says that recording has begun. The notes so far qualify every part. */
void archive_commit(struct archive *archive);

/* After each interval's rows: rotates, removes old files, and tries again after a failure. */
void archive_end_interval(struct archive *archive);

/* For SIGHUP: goes on in a new file, or in whichever now has the one name. */
void archive_reopen(struct archive *archive);
