/* Sorts what goes on a timeline by its start, the longest first, in bounded memory. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* `size` bytes follow it. */
struct piece {
	int64_t start_ns, end_ns;
	uint64_t arrival;
	struct track *track;
	uint32_t size;
	uint16_t is_instant;
	uint16_t role; /* the owner's to define */
};

/* What exceeds `memory_bytes` goes to a nameless file in `folder`. */
struct sorter *sorter_new(const char *folder, size_t memory_bytes);
void sorter_free(struct sorter *sorter);

/* Returns the room for the piece's bytes, to be filled before the next call. */
void *sorter_add(struct sorter *sorter, struct piece piece);

/* Of two with the same times, the later to arrive comes first. Returns 0 or -errno. */
int sorter_drain(struct sorter *sorter, void (*take)(void *context, const struct piece *piece),
		 void *context);
