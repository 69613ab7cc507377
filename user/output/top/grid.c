/* Fits one of top's tables into the width of a frame. */
#include "output/top/grid.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "model/alloc.h"
#include "model/text.h"
#include "output/screen.h"

#define WIDEST_TEXT 64
#define WIDEST_GAP 2
/* Above every column's own need. */
#define NEED_OF_KNOWN 100
#define NEED_OF_SORTED 1000

struct grid {
	const struct top_table *table;
	size_t widths[TOP_MAX_COLUMNS]; /* 0 for one that is left out */
	size_t wanted[TOP_MAX_COLUMNS];
	unsigned int needs[TOP_MAX_COLUMNS];
	size_t gap;
};

/* A number is never cut, while text may be. */
static void measure(struct grid *grid, size_t index, const struct live_table *items,
		    const size_t *rows, size_t count)
{
	const struct top_column *column = &grid->table->columns[index];
	size_t widest = strlen(column->heading);
	bool is_known = false;

	for (size_t i = 0; i < items->count && !is_known; i++)
		is_known = top_column_is_known(column, &items->items[i]);
	for (size_t i = 0; i < count; i++) {
		char *text = top_column_text(column, &items->items[rows[i]]);

		widest = MAX(widest, text_width(text));
		free(text);
	}
	grid->widths[index] =
		(column->format ? MAX(widest, column->width) : MIN(widest, column->width));
	grid->wanted[index] = MAX(grid->widths[index], MIN(widest, WIDEST_TEXT));
	grid->needs[index] = column->need + (is_known ? NEED_OF_KNOWN : 0);
}

static size_t width_of(const struct grid *grid)
{
	size_t width = 0;

	for (size_t i = 0; i < grid->table->count; i++)
		if (grid->widths[i])
			width += (width ? grid->gap : 0) + grid->widths[i];
	return width;
}

static bool drop_column(struct grid *grid, unsigned int below)
{
	size_t least = SIZE_MAX;

	for (size_t i = 0; i < grid->table->count; i++) {
		if (grid->widths[i] && grid->needs[i] < below) {
			below = grid->needs[i];
			least = i;
		}
	}
	if (least != SIZE_MAX)
		grid->widths[least] = 0;
	return least != SIZE_MAX;
}

static size_t lack_of(const struct grid *grid)
{
	size_t lack = 0;

	for (size_t i = 0; i < grid->table->count; i++)
		if (grid->widths[i])
			lack += grid->wanted[i] - grid->widths[i];
	return lack;
}

/* Columns with nothing known give way even to the ends of names. */
static void fit(struct grid *grid, size_t width)
{
	while (width_of(grid) + lack_of(grid) > width && drop_column(grid, NEED_OF_KNOWN))
		;
	while (width_of(grid) > width && drop_column(grid, NEED_OF_SORTED))
		;
	for (size_t i = 0; i < grid->table->count; i++)
		if (grid->widths[i] && width_of(grid) < width)
			grid->widths[i] +=
				MIN(grid->wanted[i] - grid->widths[i], width - width_of(grid));
	grid->gap = WIDEST_GAP;
	if (width_of(grid) > width)
		grid->gap = 1;
}

/* The heading, without an item. */
static void add_row(struct top_frame *frame, const struct grid *grid, const struct live_item *item,
		    size_t sorted)
{
	size_t size, at = 0, sorted_from = 0;
	char *text = NULL;
	FILE *out = open_memstream(&text, &size);

	if (!out)
		return;
	for (size_t i = 0; i < grid->table->count; i++) {
		const struct top_column *column = &grid->table->columns[i];
		size_t width = grid->widths[i];

		if (!width)
			continue;

		char *cell = item ? top_column_text(column, item) : alloc_string(column->heading);

		if (column->format)
			fprintf(out, "%*s", (int)width, cell);
		else
			screen_cell(out, width, "%s", cell);
		fprintf(out, "%*s", (int)grid->gap, "");
		free(cell);
		if (i == sorted)
			sorted_from = at;
		at += width + grid->gap;
	}
	fclose(out);
	while (size && text[size - 1] == ' ')
		text[--size] = '\0';
	if (item) {
		top_frame_add(frame, item->is_troubled ? TOP_WARNING : TOP_PLAIN, "%s", text);
	} else {
		struct top_line *line = top_frame_add(frame, TOP_HEADING, "%s", text);

		line->sorted_from = sorted_from;
		line->sorted_to = sorted_from + grid->widths[sorted];
	}
	free(text);
}

void top_grid_add(struct top_frame *frame, const struct live_picture *picture,
		  enum live_table_id id, struct top_order order, size_t first, size_t count)
{
	const struct live_table *items = &picture->tables[id];
	struct grid grid = { .table = &top_tables[id], .gap = 1 };
	size_t *rows = top_sort(items, id, order);

	for (size_t i = 0; i < grid.table->count; i++)
		measure(&grid, i, items, rows + first, count);
	grid.needs[order.column] = NEED_OF_SORTED;
	fit(&grid, frame->width);
	/* A part of a number would be read as the whole. */
	if (width_of(&grid) > frame->width)
		count = 0;
	add_row(frame, &grid, NULL, order.column);
	for (size_t i = first; i < first + count; i++)
		add_row(frame, &grid, &items->items[rows[i]], order.column);
	free(rows);
}
