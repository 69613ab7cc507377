/* The columns of top's tables: their names, their text and their order. */
#pragma once

#include "analysis/live.h"
#include "analysis/words.h"

#define TOP_MAX_COLUMNS 17

struct top_column {
	const char *name; /* for --sort */
	const char *heading;
	struct words (*format)(double value); /* NULL for text */
	int index;			      /* a live_value, or a live_text */
	unsigned int width;		      /* the least */
	unsigned int need;		      /* where room is short, the lowest go first */
	bool ascends;
};

struct top_table {
	const char *plural;
	const struct top_column *columns;
	size_t count;
};

extern const struct top_table top_tables[LIVE_TABLES];

struct top_order {
	size_t column;
	bool is_reversed;
};

bool top_column_is_known(const struct top_column *column, const struct live_item *item);

/* Text to free(), safe for a terminal. */
char *top_column_text(const struct top_column *column, const struct live_item *item);

/* Indices of the items, to free(). Unknown values come last either way. */
size_t *top_sort(const struct live_table *table, enum live_table_id id, struct top_order order);
