/* One line of a recording in memory. A row borrows its strings, histograms and arrays. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

#include "model/histogram.h"
#include "model/kinds.h"

union value {
	int64_t integer; /* TYPE_INTEGER, TYPE_BOOLEAN */
	double real;
	uint64_t hex;	  /* TYPE_HEX */
	const char *text; /* TYPE_TEXT: any bytes, as the job supplied them */
	const struct histogram *histogram;
	const json_t *array;
};

/* The widest kind's fields, and some that analysis adds. */
#define ROW_CAPACITY 72
#define ROW_WORDS ((COL_COUNT + 63) / 64)

/* Packed, since a summary keeps tens of thousands. */
struct row {
	enum kind_id kind;
	int64_t timestamp_ns; /* since the Unix epoch */
	const char *host;
	uint64_t present[ROW_WORDS];
	uint8_t before[ROW_WORDS + 1];	  /* the bits of `present` in the earlier words */
	union value values[ROW_CAPACITY]; /* of the present columns, in their order */
};

/* Where rows go: a recording, the running totals, or both. */
struct row_sink {
	void (*put)(void *context, const struct row *row);
	void *context;
};

/* Rows that can be read more than once. replay() returns 0, or a negative errno once it has said
 * why. */
struct row_source {
	int (*replay)(void *context, const struct row_sink *sink);
	void *context;
};

/* Makes `row` an empty row of `kind`. */
void row_init(struct row *row, enum kind_id kind);

/* The column must belong to the row's kind. A NULL value leaves it absent. */
void row_set_integer(struct row *row, enum column_id column, int64_t value);
void row_set_real(struct row *row, enum column_id column, double value); /* if it is finite */
void row_set_boolean(struct row *row, enum column_id column, bool value);
void row_set_hex(struct row *row, enum column_id column, uint64_t value);
void row_set_text(struct row *row, enum column_id column, const char *value);
void row_set_histogram(struct row *row, enum column_id column, const struct histogram *value);
void row_set_array(struct row *row, enum column_id column, const json_t *value);
void row_unset(struct row *row, enum column_id column);

bool row_has(const struct row *row, enum column_id column);

/* A column of any type, which must be present. */
union value row_value(const struct row *row, enum column_id column);

/* An absent column reads as 0, false or NULL. */
int64_t row_integer(const struct row *row, enum column_id column);
double row_real(const struct row *row, enum column_id column);
bool row_boolean(const struct row *row, enum column_id column);
uint64_t row_hex(const struct row *row, enum column_id column);
const char *row_text(const struct row *row, enum column_id column);
const struct histogram *row_histogram(const struct row *row, enum column_id column);
const json_t *row_array(const struct row *row, enum column_id column);
