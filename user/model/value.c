/* A column's value as JSON, in both directions. */
#include "model/value.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "model/text.h"

static json_t *histogram_to_json(const struct histogram *histogram)
{
	json_t *buckets = json_array();

	for (unsigned int bucket = 0; bucket < BUCKET_COUNT; bucket++)
		if (histogram->counts[bucket])
			json_array_append_new(buckets,
					      json_pack("{sI sI sI}", "low_ns",
							(json_int_t)bucket_low(bucket), "high_ns",
							(json_int_t)bucket_low(bucket + 1), "count",
							(json_int_t)histogram->counts[bucket]));
	return buckets;
}

json_t *value_to_json(const struct row *row, enum column_id column)
{
	switch (columns[column].type) {
	case TYPE_INTEGER:
		return json_integer(row_integer(row, column));
	case TYPE_REAL:
		return json_real(row_real(row, column));
	case TYPE_BOOLEAN:
		return json_boolean(row_boolean(row, column));
	case TYPE_HEX:
		return json_sprintf("0x%" PRIx64, row_hex(row, column));
	case TYPE_TEXT:
		return text_to_json(row_text(row, column));
	case TYPE_HISTOGRAM:
		return histogram_to_json(row_histogram(row, column));
	case TYPE_ARRAY:
		return json_deep_copy(row_array(row, column));
	}
	return NULL;
}

/* To JSON Schema, and to tools that pass numbers through doubles, 4096.0 is an integer. */
static bool integer_from_json(const json_t *json, int64_t *integer)
{
	double real = json_real_value(json);

	if (json_is_integer(json))
		*integer = json_integer_value(json);
	else if (json_is_real(json) && real == trunc(real) && fabs(real) < 0x1p63)
		*integer = (int64_t)real;
	else
		return false;
	return true;
}

bool value_parse_hex(const char *text, uint64_t *hex)
{
	if (!text || strncmp(text, "0x", 2) != 0)
		return false;

	size_t digits = strspn(text + 2, "0123456789abcdefABCDEF");

	*hex = strtoull(text, NULL, 16);
	return digits >= 1 && digits <= 16 && !text[2 + digits];
}

static bool histogram_from_json(const json_t *json, struct histogram *histogram)
{
	memset(histogram, 0, sizeof(*histogram));
	for (size_t i = 0; i < json_array_size(json); i++) {
		const json_t *bucket = json_array_get(json, i);
		int64_t low, high, count;

		if (!integer_from_json(json_object_get(bucket, "low_ns"), &low) ||
		    !integer_from_json(json_object_get(bucket, "high_ns"), &high) ||
		    !integer_from_json(json_object_get(bucket, "count"), &count) || low < 0 ||
		    high <= low || count < 0)
			return false;
		histogram_add(histogram, low + (high - low) / 2, count);
	}
	return json_is_array(json);
}

const char *value_from_json(struct row *row, const struct field *field, const json_t *json,
			    struct histogram *storage)
{
	enum column_id column = field->column;
	int64_t integer;
	uint64_t hex;

	switch (columns[column].type) {
	case TYPE_INTEGER:
		if (!integer_from_json(json, &integer))
			return "an integer";
		if (integer < 0 && field->role == ROLE_COUNTER)
			return "0 or more";
		row_set_integer(row, column, integer);
		break;
	case TYPE_REAL:
		if (!json_is_number(json))
			return "a number";
		row_set_real(row, column, json_number_value(json));
		break;
	case TYPE_BOOLEAN:
		if (!json_is_boolean(json))
			return "true or false";
		row_set_boolean(row, column, json_is_true(json));
		break;
	case TYPE_HEX:
		if (!value_parse_hex(json_string_value(json), &hex))
			return "a string such as \"0x7f00\"";
		row_set_hex(row, column, hex);
		break;
	case TYPE_TEXT:
		if (!json_is_string(json))
			return "a string";
		row_set_text(row, column, json_string_value(json));
		break;
	case TYPE_HISTOGRAM:
		if (!histogram_from_json(json, storage))
			return "an array of buckets with low_ns, high_ns and count";
		row_set_histogram(row, column, storage);
		break;
	case TYPE_ARRAY:
		if (!json_is_array(json))
			return "an array";
		row_set_array(row, column, json);
		break;
	}
	return NULL;
}
