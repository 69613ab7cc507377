/* Feeds totals with rows written as JSON, leaving out the fields that a test does not need. */
#pragma once

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "analysis/totals.h"
#include "model/value.h"

#define MIB (1LL << 20)

/* `format` is the inside of an object, with ' for ". */
static inline void __attribute__((format(printf, 3, 4)))
feed_sink(struct row_sink sink, enum kind_id kind, const char *format, ...)
{
	char fields[400], text[sizeof(fields) + 2];
	struct histogram histogram;
	va_list arguments;
	struct row row;
	size_t used = 0;

	va_start(arguments, format);
	vsnprintf(fields, sizeof(fields), format, arguments);
	va_end(arguments);
	snprintf(text, sizeof(text), "{%s}", fields);
	for (char *quote = text; (quote = strchr(quote, '\''));)
		*quote = '"';

	json_t *object = json_loads(text, 0, NULL);

	row_init(&row, kind);
	for (size_t i = 0; i < kinds[kind].field_count; i++) {
		const struct field *field = &kinds[kind].fields[i];
		const json_t *value = json_object_get(object, columns[field->column].name);

		used += value && !value_from_json(&row, field, value, &histogram);
	}
	if (!object || used != json_object_size(object)) {
		fprintf(stderr, "not a %s row: %s\n", kinds[kind].name, text);
		abort();
	}
	sink.put(sink.context, &row);
	json_decref(object);
}

static inline void add_to_totals(void *totals, const struct row *row)
{
	totals_add(totals, row);
}

#define feed(totals, ...) feed_sink((struct row_sink){ add_to_totals, totals }, __VA_ARGS__)
