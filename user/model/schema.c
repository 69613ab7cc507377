/* The JSON Schema of a recording's line, derived from the kinds. */
#include "model/schema.h"

#include "model/kinds.h"

static const char *const roles[] = {
	[ROLE_LABEL] = "label",
	[ROLE_COUNTER] = "counter",
	[ROLE_GAUGE] = "gauge",
};

static json_t *bucket_member(const char *description)
{
	return json_pack("{ss si ss}", "type", "integer", "minimum", 0, "description", description);
}

static json_t *bucket_schema(void)
{
	return json_pack("{ss s[sss] s{so so so}}", "type", "object", "required", "low_ns",
			 "high_ns", "count", "properties", "low_ns",
			 bucket_member("The shortest duration in the bucket"), "high_ns",
			 bucket_member("The first duration past it"), "count",
			 bucket_member("Durations in it"));
}

static json_t *type_schema(enum column_type type)
{
	switch (type) {
	case TYPE_INTEGER:
		return json_pack("{ss}", "type", "integer");
	case TYPE_REAL:
		return json_pack("{ss}", "type", "number");
	case TYPE_BOOLEAN:
		return json_pack("{ss}", "type", "boolean");
	case TYPE_HEX:
		return json_pack("{ss ss}", "type", "string", "pattern", "^0x[0-9a-fA-F]{1,16}$");
	case TYPE_TEXT:
		return json_pack("{ss}", "type", "string");
	case TYPE_HISTOGRAM:
		return json_pack("{ss so}", "type", "array", "items", bucket_schema());
	case TYPE_ARRAY:
		return json_pack("{ss}", "type", "array");
	}
	return NULL;
}

static json_t *field_schema(const struct field *field)
{
	const struct column *column = &columns[field->column];
	json_t *schema = type_schema(column->type);

	if (column->type == TYPE_INTEGER && field->role == ROLE_COUNTER)
		json_object_set_new(schema, "minimum", json_integer(0));
	if (field->column == COL_FORMAT)
		json_object_set_new(schema, "const", json_integer(RECORDING_FORMAT));
	json_object_set_new(schema, "description", json_string(field->help));
	json_object_set_new(schema, "x-role", json_string(roles[field->role]));
	if (*column->unit)
		json_object_set_new(schema, "x-unit", json_string(column->unit));
	return schema;
}

static json_t *kind_schema(const struct kind *kind)
{
	json_t *required = json_array(), *properties = json_object();

	for (size_t i = 0; i < kind->field_count; i++) {
		const struct field *field = &kind->fields[i];
		const char *name = columns[field->column].name;

		json_object_set_new(properties, name, field_schema(field));
		if (field->required)
			json_array_append_new(required, json_string(name));
	}
	return json_pack("{ss so so}", "description", kind->help, "required", required,
			 "properties", properties);
}

/* Unlike oneOf, if and then let a validator name the one field that is wrong. */
static json_t *kind_condition(const struct kind *kind)
{
	return json_pack("{s{s[s] s{s{ss}}} s{ss+}}", "if", "required", "kind", "properties",
			 "kind", "const", kind->name, "then", "$ref", "#/$defs/", kind->name);
}

static json_t *common_properties(json_t *kind_names)
{
	json_t *kind = json_pack("{ss so ss}", "type", "string", "enum", kind_names, "description",
				 "What the row is about");
	json_t *timestamp = json_pack(
		"{ss ss ss ss}", "type", "string", "format", "date-time", "pattern",
		"^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}(\\.[0-9]+)?Z$",
		"description", "When the row was made, or its interval ended: RFC 3339, in UTC");
	json_t *host = json_pack("{ss ss}", "type", "string", "description",
				 "Name of the host on which stepscope ran");

	return json_pack("{so so so}", "kind", kind, "timestamp", timestamp, "host", host);
}

json_t *schema_new(void)
{
	json_t *names = json_array(), *conditions = json_array(), *definitions = json_object();

	for (const struct kind *kind = kinds; kind < kinds + KIND_COUNT; kind++) {
		json_array_append_new(names, json_string(kind->name));
		json_array_append_new(conditions, kind_condition(kind));
		json_object_set_new(definitions, kind->name, kind_schema(kind));
	}
	return json_pack("{ss ss ss s[sss] so so so}", "$schema",
			 "https://json-schema.org/draft/2020-12/schema", "title",
			 "A line of a stepscope recording", "type", "object", "required", "kind",
			 "timestamp", "host", "properties", common_properties(names), "allOf",
			 conditions, "$defs", definitions);
}
