/* Keeps a job's text (names, paths, symbols) harmless wherever it is shown. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

bool text_is_utf8(const char *text);

/* A JSON string in which each byte that is not UTF-8 is spelled \xNN. */
json_t *text_to_json(const char *text);

/* A copy to free() in which control characters and bytes that are not UTF-8 are spelled \xNN. */
char *text_for_terminal(const char *text);

/* A copy to free() that holds what text_to_json() would. Converting it again changes nothing. */
char *text_to_utf8(const char *text);

/* The columns that a terminal gives to text from text_for_terminal(), whatever the locale. */
size_t text_width(const char *text);

/* The bytes of the longest start of such text that fits in `width` columns. */
size_t text_fit(const char *text, size_t width);
