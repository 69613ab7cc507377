/* Gives places in modules their functions, files and lines, in a confined child. */
#pragma once

#include "stack/frame.h"
#include "stack/module.h"

struct namer;

/* For one thread at a time. The child is started when it is needed, and again after a failure. */
struct namer *namer_new(void);
void namer_free(struct namer *namer);

/*
 * Appends the frames of the instruction that covers a file offset: those of inlined functions, and
 * then always one that is not inlined. Answers are remembered, in bounded memory. The first
 * question about a large module may take seconds.
 */
void namer_name(struct namer *namer, const struct module *module, uint64_t offset,
		struct frames *frames);

/* The oldest sentence on a module that could not be read, to free(); or NULL. */
char *namer_take_warning(struct namer *namer);
