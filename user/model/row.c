/* One line of a recording in memory. */
#include "model/row.h"

#include <assert.h>
#include <math.h>
#include <string.h>

static union value *claim(struct row *row, enum column_id column, enum column_type type)
{
	assert(columns[column].type == type);
	row->present[column / 64] |= 1ULL << (column % 64);
	return &row->values[column];
}

static const union value *find(const struct row *row, enum column_id column, enum column_type type)
{
	assert(columns[column].type == type);
	return row_has(row, column) ? &row->values[column] : NULL;
}

void row_init(struct row *row, enum kind_id kind)
{
	row->kind = kind;
	row->timestamp_ns = 0;
	row->host = NULL;
	memset(row->present, 0, sizeof(row->present));
}

void row_set_integer(struct row *row, enum column_id column, int64_t value)
{
	claim(row, column, TYPE_INTEGER)->integer = value;
}

void row_set_real(struct row *row, enum column_id column, double value)
{
	if (isfinite(value))
		claim(row, column, TYPE_REAL)->real = value;
}

void row_set_boolean(struct row *row, enum column_id column, bool value)
{
	claim(row, column, TYPE_BOOLEAN)->integer = value;
}

void row_set_hex(struct row *row, enum column_id column, uint64_t value)
{
	claim(row, column, TYPE_HEX)->hex = value;
}

void row_set_text(struct row *row, enum column_id column, const char *value)
{
	if (value)
		claim(row, column, TYPE_TEXT)->text = value;
}

void row_set_histogram(struct row *row, enum column_id column, const struct histogram *value)
{
	if (value)
		claim(row, column, TYPE_HISTOGRAM)->histogram = value;
}

void row_set_array(struct row *row, enum column_id column, const json_t *value)
{
	if (value)
		claim(row, column, TYPE_ARRAY)->array = value;
}

void row_unset(struct row *row, enum column_id column)
{
	row->present[column / 64] &= ~(1ULL << (column % 64));
}

bool row_has(const struct row *row, enum column_id column)
{
	return (row->present[column / 64] >> (column % 64)) & 1;
}

int64_t row_integer(const struct row *row, enum column_id column)
{
	const union value *value = find(row, column, TYPE_INTEGER);

	return value ? value->integer : 0;
}

double row_real(const struct row *row, enum column_id column)
{
	const union value *value = find(row, column, TYPE_REAL);

	return value ? value->real : 0;
}

bool row_boolean(const struct row *row, enum column_id column)
{
	const union value *value = find(row, column, TYPE_BOOLEAN);

	return value ? value->integer != 0 : false;
}

uint64_t row_hex(const struct row *row, enum column_id column)
{
	const union value *value = find(row, column, TYPE_HEX);

	return value ? value->hex : 0;
}

const char *row_text(const struct row *row, enum column_id column)
{
	const union value *value = find(row, column, TYPE_TEXT);

	return value ? value->text : NULL;
}

const struct histogram *row_histogram(const struct row *row, enum column_id column)
{
	const union value *value = find(row, column, TYPE_HISTOGRAM);

	return value ? value->histogram : NULL;
}

const json_t *row_array(const struct row *row, enum column_id column)
{
	const union value *value = find(row, column, TYPE_ARRAY);

	return value ? value->array : NULL;
}
