/* Keeps a job's text harmless wherever it is shown. */
#include "model/text.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "model/alloc.h"

#define ESCAPE_LENGTH (sizeof("\\xNN") - 1)

struct code_range {
	uint32_t first, last;
};

/* C0, DEL and C1; and the marks that break a line or reorder what follows them. */
static const struct code_range controls[] = {
	{ 0, 0x1f },	    { 0x7f, 0x9f },	{ 0x61c, 0x61c },
	{ 0x200e, 0x200f }, { 0x2028, 0x202e }, { 0x2066, 0x2069 },
};

/* East Asian scripts and emoji. wcwidth() would make the output depend on the locale. */
static const struct code_range wide[] = {
	{ 0x1100, 0x115f }, { 0x2e80, 0xa4cf }, { 0xac00, 0xd7a3 },   { 0xf900, 0xfaff },
	{ 0xfe30, 0xfe6f }, { 0xff00, 0xff60 }, { 0x1f300, 0x1faff }, { 0x20000, 0x3fffd },
};

static bool is_among(uint32_t code, const struct code_range *ranges, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (code >= ranges[i].first && code <= ranges[i].last)
			return true;
	return false;
}

/* Returns the length of the character at `text`, or 0 where RFC 3629 does not allow it. */
static size_t decode(const char *text, uint32_t *code)
{
	static const uint32_t smallest[] = { [2] = 0x80, [3] = 0x800, [4] = 0x10000 };
	const unsigned char *bytes = (const unsigned char *)text;

	*code = bytes[0];
	if (*code < 0x80)
		return 1;
	if (*code < 0xc0 || *code > 0xf4)
		return 0;

	size_t length = 2 + (*code >= 0xe0) + (*code >= 0xf0);

	*code &= 0x7fU >> length;
	for (size_t i = 1; i < length; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		*code = *code << 6 | (bytes[i] & 0x3f);
	}
	if (*code < smallest[length] || *code > 0x10ffff || (*code >= 0xd800 && *code <= 0xdfff))
		return 0;
	return length;
}

static char *escape(const char *text, bool controls_too)
{
	char *copy = alloc_zeroed(strlen(text) + 1, ESCAPE_LENGTH), *end = copy;

	while (*text) {
		uint32_t code;
		size_t length = decode(text, &code);

		if (!length || (controls_too && is_among(code, controls, ARRAY_SIZE(controls)))) {
			end += snprintf(end, ESCAPE_LENGTH + 1, "\\x%02x", (unsigned char)*text++);
		} else {
			end = mempcpy(end, text, length);
			text += length;
		}
	}

	char *fitted = alloc_string(copy);

	free(copy);
	return fitted;
}

bool text_is_utf8(const char *text)
{
	uint32_t code;
	size_t length = 1;

	while (*text && (length = decode(text, &code)))
		text += length;
	return length;
}

char *text_to_utf8(const char *text)
{
	return escape(text, false);
}

char *text_for_terminal(const char *text)
{
	return escape(text, true);
}

json_t *text_to_json(const char *text)
{
	json_t *string = json_string(text);

	if (!string) {
		char *valid = text_to_utf8(text);

		string = json_string(valid);
		free(valid);
	}
	return string;
}

/* Steps over one character and returns its width. */
static size_t advance(const char **text)
{
	uint32_t code;
	size_t length = decode(*text, &code);

	*text += length ? length : 1;
	return length && is_among(code, wide, ARRAY_SIZE(wide)) ? 2 : 1;
}

size_t text_width(const char *text)
{
	size_t width = 0;

	while (*text)
		width += advance(&text);
	return width;
}

size_t text_fit(const char *text, size_t width)
{
	const char *end = text, *next = text;
	size_t used = 0;

	while (*next && (used += advance(&next)) <= width)
		end = next;
	return (size_t)(end - text);
}
