/* Writes Markdown, in which all text that is passed in stays text. Each block ends with a blank
 * line. */
#pragma once

#include <stdio.h>

/* Within a line. */
void markdown_text(FILE *out, const char *format, ...) __attribute__((format(printf, 2, 3)));

void markdown_heading(FILE *out, int level, const char *format, ...)
	__attribute__((format(printf, 3, 4)));
void markdown_paragraph(FILE *out, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* An item of a list, after `lead` in bold unless that is NULL. markdown_end() ends the list. */
void markdown_item(FILE *out, const char *lead, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

/* Starts a table, as in "Port|>Mean|>Peak": > aligns a column to the right. markdown_end() ends it.
 */
void markdown_table(FILE *out, const char *columns);
void markdown_cell(FILE *out, const char *format, ...) __attribute__((format(printf, 2, 3)));
void markdown_end_row(FILE *out);

void markdown_end(FILE *out);

/* `file` is the name of one in the bundle. */
void markdown_image(FILE *out, const char *description, const char *file);

/* Lines that are laid out already, and safe for a terminal. Not directly after a list. */
void markdown_verbatim(FILE *out, const char *lines);
