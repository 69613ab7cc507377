/* Lays a live picture out as lines of text, for a screen or a pipe. */
#pragma once

#include "output/top/view.h"

#define TOP_UNLIMITED SIZE_MAX

enum top_style {
	TOP_PLAIN,
	TOP_TITLE,
	TOP_HEADING,
	TOP_WARNING,
};

struct top_line {
	char *text; /* safe for a terminal, and no wider than the frame */
	enum top_style style;
	size_t sorted_from, sorted_to; /* in a heading, the screen columns of the sort key */
};

struct top_frame {
	size_t width, height; /* set by the caller; an unlimited height is for a pipe */
	struct top_line *lines;
	size_t count, capacity;
};

/* `picture` is NULL before the first, and `message` may be. Keeps the view's scrolling in bounds.
 */
void top_frame_fill(struct top_frame *frame, const struct live_picture *picture,
		    struct top_view *view, const char *message);
void top_frame_clear(struct top_frame *frame);

/* The line is cut to the frame's width. */
struct top_line *top_frame_add(struct top_frame *frame, enum top_style style, const char *format,
			       ...) __attribute__((format(printf, 3, 4)));
