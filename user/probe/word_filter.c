/*
 * Finds many words at once by their grams of four bytes. A table holds `stride` successive grams of
 * each word, so that looking up every `stride`th gram of a text meets one of them.
 */
#include "probe/word_filter.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "model/alloc.h"

#define GRAM WORD_FILTER_FAST
#define STRIDE_LIMIT 8
#define BUCKET_BITS 13

struct word {
	const char *text;
	size_t length;
	uint64_t seen_in; /* the number of the last scan that found it */
};

struct gram {
	uint32_t bytes, next; /* `next` and the buckets count grams from 1 */
	size_t word, at;
};

struct word_filter {
	struct word *words;
	struct gram *grams;
	size_t *short_words, *found;
	size_t short_count, stride;
	uint64_t scans;
	uint32_t buckets[1 << BUCKET_BITS];
};

static uint32_t gram_at(const char *text)
{
	uint32_t bytes;

	memcpy(&bytes, text, sizeof(bytes));
	return bytes;
}

static uint32_t *bucket(struct word_filter *filter, uint32_t bytes)
{
	return &filter->buckets[bytes * 0x9e3779b1U >> (32 - BUCKET_BITS)];
}

struct word_filter *word_filter_new(const char *const *words, size_t count)
{
	struct word_filter *filter = alloc_zeroed(1, sizeof(*filter));
	uint32_t grams = 0;

	filter->words = alloc_zeroed(count, sizeof(*filter->words));
	filter->grams = alloc_zeroed(count * STRIDE_LIMIT, sizeof(*filter->grams));
	filter->short_words = alloc_zeroed(count, sizeof(*filter->short_words));
	filter->found = alloc_zeroed(count, sizeof(*filter->found));
	filter->stride = STRIDE_LIMIT;
	for (size_t i = 0; i < count; i++) {
		size_t length = strlen(words[i]);

		filter->words[i] = (struct word){ .text = words[i], .length = length };
		if (length < GRAM)
			filter->short_words[filter->short_count++] = i;
		else if (length - GRAM + 1 < filter->stride)
			filter->stride = length - GRAM + 1;
	}
	/* The last grams, because the functions of a library begin alike. */
	for (size_t i = 0; i < count; i++) {
		for (size_t j = 0; filter->words[i].length >= GRAM && j < filter->stride; j++) {
			size_t at = filter->words[i].length - GRAM - j;
			uint32_t bytes = gram_at(words[i] + at), *first = bucket(filter, bytes);

			filter->grams[grams] = (struct gram){ bytes, *first, i, at };
			*first = ++grams;
		}
	}
	return filter;
}

void word_filter_free(struct word_filter *filter)
{
	free(filter->words);
	free(filter->grams);
	free(filter->short_words);
	free(filter->found);
	free(filter);
}

size_t word_filter_scan(struct word_filter *filter, const char *text, const size_t **numbers)
{
	size_t length = strlen(text), count = 0;

	filter->scans++;
	for (size_t i = 0; i < filter->short_count; i++)
		if (strstr(text, filter->words[filter->short_words[i]].text))
			filter->found[count++] = filter->short_words[i];
	for (size_t at = 0; at + GRAM <= length; at += filter->stride) {
		uint32_t bytes = gram_at(text + at);

		for (uint32_t next = *bucket(filter, bytes); next;) {
			const struct gram *gram = &filter->grams[next - 1];
			struct word *word = &filter->words[gram->word];

			next = gram->next;
			if (gram->bytes != bytes || gram->at > at ||
			    word->seen_in == filter->scans ||
			    strncmp(text + at - gram->at, word->text, word->length) != 0)
				continue;
			word->seen_in = filter->scans;
			filter->found[count++] = gram->word;
		}
	}
	*numbers = filter->found;
	return count;
}
