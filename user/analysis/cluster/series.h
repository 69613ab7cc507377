/* A list of records of integers, packed: each value is a varint of its change since the last. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define SERIES_WIDEST 64
#define CHUNK_RECORDS 32

/* A chunk can be read, and dropped, without the others. */
struct chunk {
	uint8_t *bytes;
	uint32_t size, capacity;
	int64_t first;	/* its first record's first value */
	int64_t latest; /* the greatest of its records' times */
};

/* Start from zeroes, but for `width` and `time_at`. */
struct series {
	size_t width, count;
	size_t time_at; /* which of a record's values is its time */
	size_t bytes;	/* all that it has allocated, roughly */
	struct chunk *chunks;
	size_t chunk_count, chunk_capacity;
	struct series_place *writer, *reader;
};

void series_clear(struct series *series);
void series_append(struct series *series, const int64_t *values);

/* The values last until the next call. It is fastest to read in ascending order. */
const int64_t *series_at(const struct series *series, size_t index);

/* All the records, one after another, to free(). */
int64_t *series_unpack(const struct series *series);

/* Where the first values ascend: the last record whose first is at most `value`. */
bool series_find(const struct series *series, int64_t value, size_t *index);

/* Drops the full chunks that have nothing later than `time`. */
void series_drop_until(struct series *series, int64_t time);
