/* The call stacks of any number of recordings, each kept once, in bounded memory. */
#pragma once

#include "model/row.h"

/* Deeper stacks lose their outermost frames. */
#define SITE_MAX_FRAMES 1024

/* Equal frames are one object, and so are equal strings. A string is NULL where it is unknown. */
struct site_frame {
	const char *function, *file, *module;
	uint64_t offset; /* in the module's file, or an address where there is no module */
	uint32_t line;	 /* 0 where it is unknown */
	bool inlined;	 /* into the next frame */
	bool python;
	bool has_offset;
};

/* What a row's `site` refers to. It stays valid, and is filled in when the site's row arrives. */
struct site_ref {
	const struct site *site; /* NULL until then, which may be for ever */
};

/* Equal stacks are one object, whatever their process and recording. */
struct site {
	struct site_ref ref; /* to itself */
	/* The user's own frame, less what differs between copies of a line: compare the pointer. */
	const struct site_frame *label;
	uint32_t own;	/* that frame's index */
	uint32_t count; /* at least 1 */
	bool truncated;
	const struct site_frame *const *frames; /* innermost first */
};

struct site_table;

struct site_table *site_table_new(void);
void site_table_free(struct site_table *sites);

/* Every row here must carry its header's `recording`, as the rows and entries of totals do. */

/* Takes a site row. A number keeps the stack that it got first. */
void site_table_add(struct site_table *sites, const struct row *row);

/* The stack of a row with `site`; NULL if it has none, or that site's row has not come. */
const struct site *site_table_find(const struct site_table *sites, const struct row *row);

/* The same for one who cannot wait. NULL if the row has no `site`, or there is no room. */
struct site_ref *site_table_refer(struct site_table *sites, const struct row *row);

/* Whether some stacks were cut down to the user's own frame, or not kept, for lack of room. */
bool site_table_overflowed(const struct site_table *sites);

static inline const struct site *site_of(const struct site_ref *ref)
{
	return ref ? ref->site : NULL;
}

static inline const struct site_frame *site_label(const struct site *site)
{
	return site ? site->label : NULL;
}

/* An order that depends only on what the frames say. NULL comes last. */
int site_frame_compare(const struct site_frame *a, const struct site_frame *b);
int site_compare(const struct site *a, const struct site *b);

/* These return text to free(), not yet safe for a terminal. NULL is "unknown". */
char *site_frame_words(const struct site_frame *frame);	   /* triad.c:42 init */
char *site_frame_function(const struct site_frame *frame); /* init, or libm.so.6+0x1a20 */
char *site_frame_place(const struct site_frame *frame);	   /* triad.c:42; NULL without a file */

/* A new object as in a site row; an empty one for NULL. */
json_t *site_frame_json(const struct site_frame *frame);
