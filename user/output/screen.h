/* Lays text out in 80 columns. All of it passes through text_for_terminal(). */
#pragma once

#include <stdio.h>

#define SCREEN_WIDTH 80

/* Fills exactly `width` columns: padded on the right, or cut short with "...". */
void screen_cell(FILE *out, size_t width, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

/* A blank line, then a cell with a table's name and, if it is cut short, by how much. */
void screen_heading(FILE *out, size_t width, const char *name, size_t shown, size_t count);

/* Wrapped lines that start `indent` columns in; `label` stands in the first one's margin. */
void screen_paragraph(FILE *out, const char *label, size_t indent, const char *format, ...)
	__attribute__((format(printf, 4, 5)));

/* Appends to `*list`, text to free() that starts as NULL, with `separator` between items. */
void screen_list(char **list, const char *separator, const char *format, ...)
	__attribute__((format(printf, 3, 4)));
