/* In the inspector's child: finds the functions, files and lines of addresses in DWARF. */
#pragma once

#include <elfutils/libdw.h>

#include "probe/image.h"
#include "stack/frame.h"

#define SOURCE_MAX_FRAMES 64   /* at one address; the outermost are kept */
#define SOURCE_TEXT_LIMIT 1024 /* bytes; a longer name or path ends in "..." */

struct source_reader;

/* Both must outlive it. `dwarf` is NULL for a module that has none. */
struct source_reader *source_reader_new(Dwarf *dwarf, const struct image *image);
void source_reader_free(struct source_reader *reader);

/* Appends at least one frame, innermost first. `symbol` is the one that covers it, or NULL. */
void source_reader_name(struct source_reader *reader, uint64_t address, const char *symbol,
			struct frames *frames);
