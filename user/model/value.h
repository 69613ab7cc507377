/* A column's value as JSON, in both directions. */
#pragma once

#include "model/row.h"

/* The column must be present. NULL when memory ran out. */
json_t *value_to_json(const struct row *row, enum column_id column);

/* False for NULL, and for all but text such as 0x7f00. */
bool value_parse_hex(const char *text, uint64_t *hex);

/*
 * Sets a field of `row`, which then borrows from `json` or, for a histogram, from `storage`.
 * Returns NULL, or what the value should have been, such as "a string".
 */
const char *value_from_json(struct row *row, const struct field *field, const json_t *json,
			    struct histogram *storage);
