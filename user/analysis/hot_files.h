/* The source files that have hot lines, with the figures of all their lines. */
#pragma once

#include "analysis/findings.h"
#include "analysis/profile.h"

/* Lines shown before and after a hot one. */
#define HOT_CONTEXT 4

struct line_total {
	uint32_t line;
	struct figures figures;
	uint32_t inferred; /* a bit for each measure of which some stack was inferred */
	bool hot;
	bool named; /* by a finding */
};

enum source_state {
	SOURCE_NOT_FOUND,
	SOURCE_REFUSED,
	SOURCE_EMBEDDED,
};

struct source_line {
	uint32_t line;
	char *text;
};

struct hot_file {
	const char *path;	  /* as recorded */
	bool own;		  /* and not a library's */
	bool named;		  /* by a finding */
	struct line_total *lines; /* in order */
	size_t count, capacity;
	uint32_t measures; /* a bit for each by which a line is hot */
	double share;	   /* the largest that a line has of a measure */

	/* For the one who reads the file to fill in. */
	enum source_state state;
	const char *refusal;	  /* why, in constant words */
	char *found;		  /* its path within the folder */
	bool newer, shorter;	  /* than the recording, and than its hot lines need */
	struct source_line *text; /* in order: those near a hot line */
	size_t text_count, text_capacity;
};

struct hot_files {
	struct hot_file *items; /* those that findings name first, then the hottest */
	size_t count, capacity;
};

/* A line is hot if a finding names it, or it is among a measure's first `limit` with 1% of it. */
struct hot_files *hot_files_new(const struct profile *profile, const struct findings *findings,
				size_t limit);
void hot_files_free(struct hot_files *files);

/* Rules name their frames as they like. False for a member of `details` that is no source line. */
bool finding_line(const json_t *detail, struct site_frame *frame);

/* NULL where nothing was charged to the line. */
const struct line_total *hot_file_line(const struct hot_file *file, uint32_t line);
bool hot_file_shows(const struct hot_file *file, uint32_t line);
