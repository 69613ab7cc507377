/* Reads the source files that a recording names, for --embed-source. */
#pragma once

#include "analysis/hot_files.h"
#include "analysis/totals.h"

/*
 * The hot files, with the text of those that lie below `folder`; for hot_files_free(). Says what
 * was embedded. NULL, once it has said why, if the folder cannot be opened.
 */
struct hot_files *source_files_read(const struct totals *totals, const struct findings *findings,
				    const char *folder);
