/* Keeps a job's text (names, paths, symbols) harmless wherever it is shown. */
#pragma once

#include <jansson.h>

/* A JSON string in which each byte that is not UTF-8 is spelled \xNN. */
json_t *text_to_json(const char *text);

/* A copy to free() in which control characters and bytes that are not UTF-8 are spelled \xNN. */
char *text_for_terminal(const char *text);
