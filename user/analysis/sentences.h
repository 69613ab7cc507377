/* Builds a finding's text, a sentence at a time. */
#pragma once

/* Appends to text that is to be freed, and may be NULL. */
void sentence_add(char **text, const char *format, ...) __attribute__((format(printf, 2, 3)));
