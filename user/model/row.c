/* One line of a recording in memory. */
#include "model/row.h"

#include <assert.h>
#include <math.h>
#include <string.h>

/* Without an option for the CPU, the compiler's own would be a call. */
static size_t count_bits(uint64_t bits)
{
	bits -= bits >> 1 & 0x5555555555555555;
	bits = (bits & 0x3333333333333333) + (bits >> 2 & 0x3333333333333333);
	return ((bits + (bits >> 4)) & 0x0f0f0f0f0f0f0f0f) * 0x0101010101010101 >> 56;
}

static size_t place_of(const struct row *row, enum column_id column)
{
	return row->before[column / 64] +
	       count_bits(row->present[column / 64] & ((1ULL << column % 64) - 1));
}

static void toggle(struct row *row, enum column_id column, int change)
{
	row->present[column / 64] ^= 1ULL << column % 64;
	for (size_t word = column / 64 + 1; word <= ROW_WORDS; word++)
		row->before[word] += change;
}

static union value *claim(struct row *row, enum column_id column, enum column_type type)
{
	size_t place = place_of(row, column), count = row->before[ROW_WORDS];

	assert(columns[column].type == type);
	if (!row_has(row, column)) {
		assert(count < ROW_CAPACITY);
		memmove(row->values + place + 1, row->values + place,
			(count - place) * sizeof(*row->values));
		toggle(row, column, 1);
	}
	return &row->values[place];
}

static const union value *find(const struct row *row, enum column_id column, enum column_type type)
{
	assert(columns[column].type == type);
	return row_has(row, column) ? &row->values[place_of(row, column)] : NULL;
}

void row_init(struct row *row, enum kind_id kind)
{
	row->kind = kind;
	row->timestamp_ns = 0;
	row->host = NULL;
	memset(row->present, 0, sizeof(row->present));
	memset(row->before, 0, sizeof(row->before));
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
	if (!row_has(row, column))
		return;

	size_t place = place_of(row, column);

	toggle(row, column, -1);
	memmove(row->values + place, row->values + place + 1,
		(row->before[ROW_WORDS] - place) * sizeof(*row->values));
}

bool row_has(const struct row *row, enum column_id column)
{
	return (row->present[column / 64] >> (column % 64)) & 1;
}

union value row_value(const struct row *row, enum column_id column)
{
	assert(row_has(row, column));
	return row->values[place_of(row, column)];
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
