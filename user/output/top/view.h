/* What the user has chosen to see in top, and the keys that change it. */
#pragma once

#include "output/top/columns.h"

/* Others are their characters. */
enum top_key {
	TOP_KEY_NONE = -1,
	TOP_KEY_UP = 0x1000,
	TOP_KEY_DOWN,
	TOP_KEY_LEFT,
	TOP_KEY_RIGHT,
	TOP_KEY_PAGE_UP,
	TOP_KEY_PAGE_DOWN,
	TOP_KEY_HOME,
	TOP_KEY_END,
};

struct top_view {
	struct top_order orders[LIVE_TABLES];
	enum live_table_id focus; /* the table that the keys act on */
	size_t first, page;	  /* its first row on the screen, and how many fit */
	bool is_paused, shows_help;
};

void top_view_init(struct top_view *view);

/* Sorts each table that has such a column; a leading - reverses. Returns false if none has. */
bool top_view_sort_by(struct top_view *view, const char *name);

/* `picture` may be NULL. Returns false for the key that quits. */
bool top_view_press(struct top_view *view, const struct live_picture *picture, int key);

/* Moves the focus on to a table that has rows, if there is one. */
void top_view_settle(struct top_view *view, const struct live_picture *picture);

extern const char *const top_help[]; /* lines, up to a NULL */
