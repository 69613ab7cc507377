/* The times for which probes were off, and what they missed, in bounded memory. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* What a step row has of thinned calls. */
enum amount_id {
	AMOUNT_CALLS, /* launches or allocations */
	AMOUNT_BYTES,
	AMOUNT_COUNT
};

struct missed {
	double time_ns;
	double amounts[AMOUNT_COUNT];
	bool at_least;
};

struct gap {
	int64_t since_ns, until_ns;
	struct missed missed; /* taken to be spread evenly */
};

/* Start from zeroes. Old gaps merge, so that only a very long step can cut one wrongly. */
struct gaps {
	struct gap *items;
	size_t count, capacity;
};

/* They must come in order. */
void gaps_add(struct gaps *gaps, struct gap gap);
void gaps_clear(struct gaps *gaps);

/* Adds the part that lies between the two times to `sum`. */
void gap_count(const struct gap *gap, int64_t since_ns, int64_t until_ns, struct missed *sum);
void gaps_count(const struct gaps *gaps, int64_t since_ns, int64_t until_ns, struct missed *sum);
