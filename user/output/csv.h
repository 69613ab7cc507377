/* Writes CSV as RFC 4180 has it, in which a job's text is never a spreadsheet's formula. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* Start with { out }. */
struct csv {
	FILE *out;
	bool in_line;
	bool quotes_all_text; /* for readers that guess the dialect from the first lines */
};

/* A cell each. NULL, and a number that is not finite, give an empty one. */
void csv_text(struct csv *csv, const char *text);
void csv_integer(struct csv *csv, int64_t value);
void csv_real(struct csv *csv, double value);
void csv_boolean(struct csv *csv, bool value);

/* Always with a point or an exponent, so that no reader takes the column for integers. */
void csv_fraction(struct csv *csv, double value);

void csv_end_line(struct csv *csv);

/* A whole line, from names that commas already separate. */
void csv_heading(struct csv *csv, const char *names);
