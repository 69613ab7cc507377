/* Tells which of many words a text contains, in one pass over the text. */
#pragma once

#include <stddef.h>

struct word_filter;

/* The words stay the caller's. Those of fewer than WORD_FILTER_FAST bytes cost a pass each. */
#define WORD_FILTER_FAST 4
struct word_filter *word_filter_new(const char *const *words, size_t count);
void word_filter_free(struct word_filter *filter);

/* Returns how many words are in `text`. Their numbers last until the next call. */
size_t word_filter_scan(struct word_filter *filter, const char *text, const size_t **numbers);
