/* What runtimes' decoders may ask about a process: names, and its memory. */
#pragma once

#include "runtime/subject.h"
#include "source/calls/texts.h"
#include "source/trace.h"
#include "target/code.h"

struct lookups;

struct lookups *lookups_new(struct trace *trace);
void lookups_free(struct lookups *lookups);

const struct subject_services *lookups_services(const struct lookups *lookups);
struct texts *lookups_texts(const struct lookups *lookups);

/* NULL until they have been listed. */
const struct code_files *lookups_files(const struct lookups *lookups, uint32_t key);

/* Takes over the files, so that addresses can be named after the process has gone. NULL drops them.
 */
void lookups_set_files(struct lookups *lookups, uint32_t key, struct code_files *files);
