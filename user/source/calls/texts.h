/* The strings that jobs pass to their runtimes, each kept once for the whole trace. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct texts;

struct texts *texts_new(void);
void texts_free(struct texts *texts);

/* As the kernel side computes it. */
uint64_t text_hash(const char *text);

/* The lasting copy; NULL once the table is full. */
const char *texts_keep(struct texts *texts, const char *text);
const char *texts_find(const struct texts *texts, uint64_t hash);

/* A slot that stays with a kept text, for what is derived from it. */
const char **text_derived(const char *kept);

bool texts_overflowed(const struct texts *texts);
