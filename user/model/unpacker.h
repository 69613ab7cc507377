/* Passes bytes through, unpacking those that start as gzip or zstd. Archives may follow each other.
 */
#pragma once

#include <stdbool.h>

#include "model/bytes.h"

/* Once it has given the grace's bytes, reading fails where it gives more than so many for each. */
#define UNPACKER_RATIO_LIMIT 1000
#define UNPACKER_GRACE_BYTES (16 << 20)

struct unpacker *unpacker_new(struct byte_source packed);
void unpacker_free(struct unpacker *unpacker);

struct byte_source unpacker_bytes(struct unpacker *unpacker);

/* What is wrong with an archive whose reading failed, or NULL. */
const char *unpacker_fault(const struct unpacker *unpacker);

/* Whether reading failed for UNPACKER_RATIO_LIMIT. */
bool unpacker_was_inflated(const struct unpacker *unpacker);

/* Whether the bytes ended within an archive. */
bool unpacker_was_cut(const struct unpacker *unpacker);
