/* Changes a recording's rows so that they stay valid, which changed bytes rarely do. */
#include <jansson.h>

#include "fuzz.h"
#include "model/kinds.h"

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned int seed);

static unsigned short state[3];

static size_t below(size_t count)
{
	return (size_t)nrand48(state) % count;
}

#define ONE_OF(array) ((array)[below(ARRAY_SIZE(array))])

static int64_t some_integer(bool may_be_negative)
{
	int64_t power = INT64_C(1) << below(63);
	int64_t choices[] = { 0, 1, (int64_t)below(9), power, power - 1, INT64_MAX, INT64_MAX - 1 };
	int64_t number = ONE_OF(choices);

	return may_be_negative && !below(3) ? -number - 1 : number;
}

static json_t *some_array(void)
{
	static const char *const texts[] = {
		"[]",
		"[null,1,-1,\"\",{},[]]",
		"[9223372036854775807,9223372036854775807,2]",
		"[{\"function\":\"\",\"file\":\"\",\"line\":-1,\"name\":\"\",\"blind\":[1]}]",
	};

	return json_loads(ONE_OF(texts), 0, NULL);
}

static json_t *some_value(const struct field *field)
{
	static const double reals[] = { 0, 0.5, 0.99, 1, -1, 1e-300, 1e19, 1.7e308, -1.7e308 };
	static const char *const hexes[] = { "0x0", "0x1000", "0x8000000000000000",
					     "0xffffffffffffffff" };
	static const char *const texts[] = { "", "a", "\x1b\n<&\"|%s,", "0-99999999999",
					     "\xe6\xbc\xa2\xcc\x81" };

	switch (columns[field->column].type) {
	case TYPE_INTEGER:
		return json_integer(some_integer(field->role != ROLE_COUNTER));
	case TYPE_REAL:
		return json_real(ONE_OF(reals));
	case TYPE_BOOLEAN:
		return json_boolean(below(2));
	case TYPE_HEX:
		return json_string(ONE_OF(hexes));
	case TYPE_TEXT:
		return json_string(ONE_OF(texts));
	case TYPE_HISTOGRAM:
		return json_pack("[{sI sI sI}]", "low_ns", (json_int_t)0, "high_ns",
				 (json_int_t)(some_integer(false) | 1), "count",
				 (json_int_t)some_integer(false));
	default:
		return some_array();
	}
}

static enum kind_id kind_of(const json_t *row)
{
	return kind_named(json_string_value(json_object_get(row, "kind")) ?: "");
}

/* In one row, or in many of its kind, since sums overflow only then. NULL removes the field. */
static void set_field(json_t *rows, const json_t *chosen, const char *name, json_t *value)
{
	size_t spread = below(3), index;
	json_t *row;

	json_array_foreach(rows, index, row) {
		if (row != chosen && (!spread || kind_of(row) != kind_of(chosen) || below(spread)))
			continue;
		if (value)
			json_object_set(row, name, value);
		else
			json_object_del(row, name);
	}
	json_decref(value);
}

static void change(json_t *rows)
{
	static const char *const times[] = { "1678-01-01T00:00:00Z", "1970-01-01T00:00:00Z",
					     "2026-01-02T03:04:05Z", "2027-01-01T00:00:00Z",
					     "2261-12-31T23:59:59Z" };
	size_t count = json_array_size(rows), at = below(count), what = below(20);
	json_t *row = json_array_get(rows, at);
	const struct kind *kind = &kinds[kind_of(row)];
	const struct field *field = &kind->fields[below(kind->field_count)];
	const char *name = columns[field->column].name;

	if (what == 0 && at)
		json_array_remove(rows, at);
	else if (what <= 2)
		json_array_insert_new(rows, 1 + below(count), json_deep_copy(row));
	else if (what == 3)
		set_field(rows, row, "timestamp", json_string(ONE_OF(times)));
	else if (what <= 6 && !field->required)
		set_field(rows, row, name, NULL);
	else if (field->column != COL_FORMAT)
		set_field(rows, row, name, some_value(field));
}

static json_t *load_rows(const uint8_t *data, size_t size)
{
	char *text = fuzz_text(data, size), *rest = text;
	json_t *rows = json_array();

	for (char *line; (line = strsep(&rest, "\n"));) {
		json_t *row = json_loads(line, 0, NULL);

		if (kind_of(row) != KIND_COUNT)
			json_array_append(rows, row);
		json_decref(row);
	}
	free(text);
	return rows;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned int seed)
{
	memcpy(state + 1, &seed, sizeof(seed));

	json_t *rows = below(8) ? load_rows(data, size) : NULL;
	size_t used = 0;

	if (!json_array_size(rows)) {
		json_decref(rows);
		return LLVMFuzzerMutate(data, size, room);
	}
	for (size_t changes = (size_t)1 << below(7); changes; changes--)
		change(rows);
	for (size_t i = 0; i < json_array_size(rows); i++) {
		size_t length = json_dumpb(json_array_get(rows, i), (char *)data + used,
					   room - used, JSON_COMPACT);

		if (length >= room - used)
			break;
		used += length;
		data[used++] = '\n';
	}
	json_decref(rows);
	return used;
}
