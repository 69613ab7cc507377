/* Reads a plain line without Jansson. The functions take_*() step over what they accept. */
#include "model/plain_line.h"

#include <stdlib.h>
#include <string.h>

#include "model/value.h"

#define MOST_DIGITS 18 /* cannot overflow */

static bool take_word(char **at, const char *word)
{
	char *next = *at;

	for (; *word; word++, next++)
		if (*next != *word)
			return false;
	*at = next;
	return true;
}

static const char *take_text(char **at)
{
	if (!take_word(at, "\""))
		return NULL;

	char *text = *at, *end = text;

	while (*end >= ' ' && *end <= '~' && *end != '"' && *end != '\\')
		end++;
	if (*end != '"')
		return NULL;
	*end = '\0';
	*at = end + 1;
	return text;
}

static bool is_digit(char character)
{
	return character >= '0' && character <= '9';
}

static bool take_natural(char **at, int64_t *number)
{
	char *start = *at, *next = start;

	for (*number = 0; is_digit(*next) && next - start < MOST_DIGITS; next++)
		*number = *number * 10 + (*next - '0');
	*at = next;
	return next > start && (*start != '0' || next == start + 1);
}

static bool take_real(char **at, double *real)
{
	const char *start = *at;
	int64_t whole;

	if (!take_natural(at, &whole))
		return false;
	*real = (double)whole;
	if (!take_word(at, "."))
		return true;
	if (!is_digit(**at))
		return false;
	*at += strspn(*at, "0123456789");
	*real = strtod(start, NULL);
	return true;
}

/* What follows a value is checked by the caller, which so declines exponents and long numbers. */
static bool take_value(char **at, enum column_id column, struct row *row)
{
	const char *text;
	int64_t integer;
	uint64_t hex;
	double real;

	switch (columns[column].type) {
	case TYPE_INTEGER:
		if (take_natural(at, &integer))
			row_set_integer(row, column, integer);
		break;
	case TYPE_REAL:
		if (take_real(at, &real))
			row_set_real(row, column, real);
		break;
	case TYPE_BOOLEAN:
		if (take_word(at, "true"))
			row_set_boolean(row, column, true);
		else if (take_word(at, "false"))
			row_set_boolean(row, column, false);
		break;
	case TYPE_HEX:
		if ((text = take_text(at)) && value_parse_hex(text, &hex))
			row_set_hex(row, column, hex);
		break;
	case TYPE_TEXT:
		row_set_text(row, column, take_text(at));
		break;
	default:
		break;
	}
	return row_has(row, column);
}

static bool take_name(char **at, enum column_id column)
{
	char *next = *at;

	if (!take_word(&next, columns[column].name) || !take_word(&next, "\":"))
		return false;
	*at = next;
	return true;
}

/* The writer keeps a kind's order, so the search for a name starts after the last one. */
static bool take_fields(char **at, struct row *row)
{
	const struct kind *kind = &kinds[row->kind];
	size_t next = 0;

	while (take_word(at, ",\"")) {
		enum column_id column;
		size_t tries = 0;

		do {
			if (tries++ == kind->field_count)
				return false;
			next = next < kind->field_count ? next : 0;
			column = kind->fields[next++].column;
		} while (!take_name(at, column));
		if (row_has(row, column) || !take_value(at, column, row))
			return false;
	}
	for (size_t i = 0; i < kind->field_count; i++)
		if (kind->fields[i].required && !row_has(row, kind->fields[i].column))
			return false;
	return true;
}

static bool parse_timestamp(struct plain_line *plain, const char *text)
{
	size_t size = strlen(text) + 1;
	int64_t timestamp_ns;

	if (*text && !strcmp(text, plain->timestamp))
		return true;
	if (size > sizeof(plain->timestamp) || !timestamp_parse(text, &timestamp_ns))
		return false;
	memcpy(plain->timestamp, text, size);
	plain->timestamp_ns = timestamp_ns;
	return true;
}

bool plain_line_read(struct plain_line *plain, const char *text, size_t length, struct row *row)
{
	char *at = plain->text;
	const char *name, *timestamp, *host;

	if (length > PLAIN_LINE_LIMIT)
		return false;
	*(char *)mempcpy(at, text, length) = '\0';
	if (!take_word(&at, "{\"kind\":") || !(name = take_text(&at)) ||
	    !take_word(&at, ",\"timestamp\":") || !(timestamp = take_text(&at)) ||
	    !take_word(&at, ",\"host\":") || !(host = take_text(&at)))
		return false;

	enum kind_id kind = kind_named(name);

	if (kind == KIND_COUNT || kind == KIND_HEADER || !parse_timestamp(plain, timestamp))
		return false;
	row_init(row, kind);
	row->timestamp_ns = plain->timestamp_ns;
	row->host = host;
	return take_fields(&at, row) && take_word(&at, "}") && at == plain->text + length;
}
