/* Opens, with privileges, the files that may be the separate debug file of a job's file. */
#pragma once

#include "probe/inspector.h"

#define DEBUG_PLACES 4

/* Start from zeroes. */
struct debug_search {
	const struct inspected_file *file;
	char *paths[DEBUG_PLACES];
	size_t count;
	size_t tried;  /* of `paths` in the job's root, and then of the same on the host */
	char *warning; /* about the first file that was there and could not be used */
};

/* Both texts come from the job. One that is empty or would name another folder is not used. */
void debug_search_start(struct debug_search *search, const struct inspected_file *file,
			const char *build_id, const char *link);
/* For the file in .gnu_debugaltlink, which holds what several files' DWARF has in common. */
void debug_search_start_shared(struct debug_search *search, const struct inspected_file *file,
			       const char *build_id, const char *link);
void debug_search_clear(struct debug_search *search);

/* The next regular file, open for reading, or -1 when none is left. */
int debug_search_next(struct debug_search *search);

/* Notes what is wrong with the last file. `fault` completes "the debug file ...". */
void debug_search_reject(struct debug_search *search, const char *fault);
