/* Reads a recording as a stream of rows. */
#include "model/reader.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "model/alloc.h"
#include "model/lines.h"
#include "model/message.h"
#include "model/plain_line.h"
#include "model/timestamp.h"
#include "model/unpacker.h"
#include "model/value.h"

#define UNKNOWN_NAME_LIMIT 16
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define HEADER_START "{\"kind\":\"header\""
#define REPAIR "correct or delete that line"

struct reader {
	const char *name;
	const struct row_sink *sink;
	struct line line;
	struct unpacker *unpacker;
	bool with_notes, seen_header;
	size_t cut_line; /* a line that stops short: harmless only as the last of its recording */
	json_t *unknown; /* the set of names already noted */
	struct plain_line plain;
	struct histogram histograms[COL_COUNT];
};

static const struct {
	const char *magic, *what, *filter;
} encodings[] = {
	{ "\xfd\x37zXZ", "compressed with xz", "xzcat" },
	{ "BZh", "compressed with bzip2", "bzcat" },
	{ "\xff\xfe", "in UTF-16", "iconv -f UTF-16 -t UTF-8" },
	{ "\xfe\xff", "in UTF-16", "iconv -f UTF-16 -t UTF-8" },
};

static int __attribute__((format(printf, 2, 3)))
refuse(const struct reader *reader, const char *format, ...)
{
	char text[512];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	message("%s: line %zu: %s", reader->name, reader->line.number, text);
	return -EINVAL;
}

static bool starts_with(const struct line *line, const char *prefix)
{
	return line->length >= strlen(prefix) && !memcmp(line->text, prefix, strlen(prefix));
}

static void skip(struct line *line, size_t count)
{
	line->text += count;
	line->length -= count;
}

static int refuse_as_foreign(const struct reader *reader, const char *cause)
{
	for (size_t i = 0; i < ARRAY_SIZE(encodings); i++)
		if (starts_with(&reader->line, encodings[i].magic))
			return refuse(reader, "the file is %s; run '%s FILE | stepscope report -'",
				      encodings[i].what, encodings[i].filter);
	return refuse(reader, "not a recording: %s; make one with 'stepscope record -o FILE'",
		      cause);
}

static void note_unknown(struct reader *reader, const char *what, const char *name)
{
	if (!reader->with_notes || json_object_size(reader->unknown) >= UNKNOWN_NAME_LIMIT)
		return;

	char *subject = alloc_printf("%s '%.60s'", what, name);

	if (!json_object_get(reader->unknown, subject)) {
		json_object_set_new_nocheck(reader->unknown, subject, json_true());
		message("%s: line %zu: note: ignoring unknown %s%s; a newer stepscope may use it",
			reader->name, reader->line.number, subject,
			json_object_size(reader->unknown) == UNKNOWN_NAME_LIMIT
				? " and any further ones"
				: "");
	}
	free(subject);
}

static void note_cut_line(struct reader *reader)
{
	if (reader->cut_line && reader->with_notes)
		message("%s: line %zu: note: ignoring a last line that was cut off", reader->name,
			reader->cut_line);
	reader->cut_line = 0;
}

static int refuse_cut_line(struct reader *reader)
{
	reader->line.number = reader->cut_line;
	return refuse(reader, "the line stops short, yet more rows follow; " REPAIR);
}

static bool is_known_field(const struct kind *kind, const char *name)
{
	for (size_t i = 0; i < kind->field_count; i++)
		if (!strcmp(name, columns[kind->fields[i].column].name))
			return true;
	return !strcmp(name, "kind") || !strcmp(name, "timestamp") || !strcmp(name, "host");
}

static size_t limit_of(enum column_id column)
{
	return column == COL_RECORDING ? READER_LABEL_LIMIT : READER_TEXT_LIMIT;
}

static int refuse_long_text(const struct reader *reader, const char *name, size_t limit)
{
	return refuse(reader, "'%s' is longer than %zu KiB; " REPAIR, name, limit >> 10);
}

static int pass_on(const struct reader *reader, const struct row *row)
{
	if (strlen(row->host) > READER_LABEL_LIMIT)
		return refuse_long_text(reader, "host", READER_LABEL_LIMIT);
	reader->sink->put(reader->sink->context, row);
	return 0;
}

static int read_fields(struct reader *reader, json_t *object, struct row *row)
{
	const struct kind *kind = &kinds[row->kind];
	const char *timestamp = json_string_value(json_object_get(object, "timestamp")), *name;
	size_t known = 3; /* kind, timestamp and host */
	json_t *value;

	if (!timestamp || !timestamp_parse(timestamp, &row->timestamp_ns))
		return refuse(reader, "'timestamp' must be like \"2026-01-02T03:04:05Z\"; " REPAIR);
	row->host = json_string_value(json_object_get(object, "host"));
	if (!row->host)
		return refuse(reader, "'host' must be a string; " REPAIR);

	for (size_t i = 0; i < kind->field_count; i++) {
		const struct field *field = &kind->fields[i];
		const char *expected = NULL;

		name = columns[field->column].name;
		value = json_object_get(object, name);
		known += value != NULL;
		if (value && !json_is_null(value))
			expected = value_from_json(row, field, value,
						   &reader->histograms[field->column]);
		else if (field->required)
			return refuse(reader, "the %s row lacks '%s'; " REPAIR, kind->name, name);
		if (expected)
			return refuse(reader, "'%s' must be %s; " REPAIR, name, expected);
		if (json_string_length(value) > limit_of(field->column))
			return refuse_long_text(reader, name, limit_of(field->column));
	}
	if (known < json_object_size(object)) {
		json_object_foreach(object, name, value) {
			if (!is_known_field(kind, name))
				note_unknown(reader, "field", name);
		}
	}
	return 0;
}

/* Comes before the header's other fields, which a newer format may have changed. */
static int check_format(const struct reader *reader, const json_t *header)
{
	double format = json_number_value(json_object_get(header, "format"));

	if (format > RECORDING_FORMAT)
		return refuse(
			reader,
			"format %g is newer than this stepscope's format %d; upgrade stepscope",
			format, RECORDING_FORMAT);
	return format < 1
		       ? refuse_as_foreign(reader, "its header's 'format' is not a number from 1")
		       : 0;
}

static int read_object(struct reader *reader, json_t *object)
{
	const char *name = json_string_value(json_object_get(object, "kind"));
	enum kind_id kind = name ? kind_named(name) : KIND_COUNT;
	struct row row;
	int error;

	if (kind == KIND_HEADER) {
		note_cut_line(reader);
		if ((error = check_format(reader, object)))
			return error;
		reader->seen_header = true;
	}
	if (!reader->seen_header)
		return refuse_as_foreign(reader, "it does not start with a header row");
	if (reader->cut_line)
		return refuse_cut_line(reader);
	if (!name)
		return refuse(reader, "not an object with a 'kind'; " REPAIR);
	if (kind == KIND_COUNT) {
		note_unknown(reader, "kind", name);
		return 0;
	}
	row_init(&row, kind);
	if ((error = read_fields(reader, object, &row)))
		return error;
	return pass_on(reader, &row);
}

static int read_damaged_line(struct reader *reader, const json_error_t *error)
{
	if (!reader->seen_header) {
		char cause[sizeof(error->text) + 64];

		snprintf(cause, sizeof(cause), "the line is not one JSON object (%s)", error->text);
		return refuse_as_foreign(reader, cause);
	}
	if (reader->cut_line)
		return refuse_cut_line(reader);
	if (json_error_code(error) == json_error_stack_overflow)
		return refuse(reader, "values are nested more than %d deep; " REPAIR,
			      JSON_PARSER_MAX_DEPTH);
	if (reader->line.terminated && json_error_code(error) != json_error_premature_end_of_input)
		return refuse(reader, "not valid JSON (%s); " REPAIR, error->text);
	reader->cut_line = reader->line.number;
	return 0;
}

static void trim(struct line *line)
{
	if (starts_with(line, BYTE_ORDER_MARK))
		skip(line, strlen(BYTE_ORDER_MARK));
	while (line->length && line->text[line->length - 1] &&
	       strchr(" \t\r", line->text[line->length - 1]))
		line->length--;
}

static json_t *parse(const char *text, size_t length, json_error_t *error)
{
	return json_loadb(text, length, JSON_REJECT_DUPLICATES, error);
}

/* cat puts the next file's header on the last line of a file that has no final newline. */
static int read_glued_header(struct reader *reader, const char *header)
{
	const struct line *line = &reader->line;
	size_t before = (size_t)(header - line->text);
	json_error_t error;
	json_t *last = json_loadb(line->text, before, JSON_DISABLE_EOF_CHECK, NULL);
	json_t *next = parse(header, line->length - before, &error);
	int result = last ? read_object(reader, last) : 0;

	if (!last)
		reader->cut_line = line->number;
	if (!result)
		result = next ? read_object(reader, next) : read_damaged_line(reader, &error);
	json_decref(last);
	json_decref(next);
	return result;
}

static int read_line(struct reader *reader)
{
	struct line *line = &reader->line;
	json_error_t error;
	struct row row;

	trim(line);
	if (!line->length)
		return 0;
	if (reader->seen_header && !reader->cut_line &&
	    plain_line_read(&reader->plain, line->text, line->length, &row))
		return pass_on(reader, &row);

	json_t *object = parse(line->text, line->length, &error);

	if (object) {
		int result = read_object(reader, object);

		json_decref(object);
		return result;
	}

	const char *header =
		memmem(line->text + 1, line->length - 1, HEADER_START, strlen(HEADER_START));

	if (header && reader->seen_header && !reader->cut_line)
		return read_glued_header(reader, header);
	return read_damaged_line(reader, &error);
}

static int read_lines(struct reader *reader, struct lines *lines)
{
	const char *fault;
	int result;

	while ((result = lines_next(lines, &reader->line)) > 0)
		if ((result = read_line(reader)))
			return result;
	if (unpacker_was_inflated(reader->unpacker))
		return refuse(reader,
			      "the file unpacks to over %d times its size; if "
			      "you trust it, run 'zstdcat FILE | stepscope report -'",
			      UNPACKER_RATIO_LIMIT);
	if ((fault = unpacker_fault(reader->unpacker)))
		return refuse(reader,
			      "cannot unpack the file (%s); copy it again, or see what zcat or "
			      "zstdcat can save",
			      fault);
	if (unpacker_was_cut(reader->unpacker) && !reader->seen_header)
		return refuse(reader,
			      "the compressed file is cut off before its header; copy it again");
	if (unpacker_was_cut(reader->unpacker) && reader->with_notes)
		message("%s: note: the compressed file is cut off; reading what is there",
			reader->name);
	if (result == -EMSGSIZE && !reader->seen_header)
		return refuse_as_foreign(reader, "the line is too long");
	if (result == -EMSGSIZE)
		return refuse(reader, "the line is longer than %d MiB; " REPAIR,
			      READER_LINE_LIMIT >> 20);
	if (result)
		message("cannot read %s: %s; check the file and its disk", reader->name,
			strerror(-result));
	else if (!reader->seen_header)
		return refuse_as_foreign(reader, "it is empty");
	note_cut_line(reader);
	return result;
}

int reader_read(struct byte_source bytes, const char *name, bool with_notes,
		const struct row_sink *sink)
{
	struct reader *reader = alloc_zeroed(1, sizeof(*reader));
	struct unpacker *unpacker = unpacker_new(bytes);
	struct lines *lines = lines_new(unpacker_bytes(unpacker), READER_LINE_LIMIT);

	reader->unpacker = unpacker;
	reader->with_notes = with_notes;
	reader->name = name;
	reader->sink = sink;
	reader->unknown = json_object();

	int result = read_lines(reader, lines);

	json_decref(reader->unknown);
	lines_free(lines);
	unpacker_free(unpacker);
	free(reader);
	return result;
}
