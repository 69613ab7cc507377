/* A list of records of integers, packed: each value is a varint of its change since the last. */
#include "analysis/cluster/series.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "model/alloc.h"

#define VARINT_MOST 10
#define CHUNK_OVERHEAD (2 * sizeof(struct chunk) + 16)

/* Just past a record, with its values. */
struct series_place {
	size_t next, offset;
	int64_t values[];
};

static size_t place_size(const struct series *series)
{
	return sizeof(struct series_place) + series->width * sizeof(int64_t);
}

/* Most columns of a step are absent throughout, and so cost nothing. */
static void begin_chunk(const struct series *series, struct series_place *place)
{
	for (size_t i = 0; i < series->width; i++)
		place->values[i] = INT64_MIN;
	place->offset = 0;
}

static uint8_t *put_varint(uint8_t *at, uint64_t value)
{
	for (; value > 0x7f; value >>= 7)
		*at++ = (uint8_t)(value | 0x80);
	*at++ = (uint8_t)value;
	return at;
}

static uint64_t get_varint(const uint8_t **at)
{
	uint64_t value = 0;

	for (unsigned int shift = 0;; shift += 7) {
		uint8_t byte = *(*at)++;

		value |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return value;
	}
}

/* What a change counts from: 0 after an absent value, which is INT64_MIN. */
static uint64_t base_of(int64_t previous)
{
	return previous == INT64_MIN ? 0 : (uint64_t)previous;
}

void series_clear(struct series *series)
{
	for (size_t i = 0; i < series->chunk_count; i++)
		free(series->chunks[i].bytes);
	free(series->chunks);
	free(series->writer);
	free(series->reader);
	*series = (struct series){ .width = series->width, .time_at = series->time_at };
}

static void resize(struct series *series, struct chunk *chunk, size_t capacity)
{
	uint8_t *bytes = alloc_zeroed(capacity, 1);

	if (chunk->bytes)
		memcpy(bytes, chunk->bytes, chunk->size);
	free(chunk->bytes);
	series->bytes += capacity - chunk->capacity;
	chunk->bytes = bytes;
	chunk->capacity = (uint32_t)capacity;
}

static struct chunk *open_chunk(struct series *series, int64_t first)
{
	if (!series->writer) {
		series->writer = alloc_zeroed(1, place_size(series));
		series->reader = alloc_zeroed(1, place_size(series));
		series->bytes += 2 * place_size(series);
	}
	if (series->count % CHUNK_RECORDS == 0) {
		*ARRAY_PUSH(series->chunks, series->chunk_count, series->chunk_capacity) =
			(struct chunk){ .first = first, .latest = INT64_MIN };
		series->bytes += CHUNK_OVERHEAD;
		begin_chunk(series, series->writer);
	}
	return &series->chunks[series->chunk_count - 1];
}

void series_append(struct series *series, const int64_t *values)
{
	struct chunk *chunk = open_chunk(series, values[0]);
	int64_t *previous = series->writer->values;
	uint8_t packed[(SERIES_WIDEST + 1) * VARINT_MOST];
	uint64_t changed = 0;

	for (size_t i = 0; i < series->width; i++)
		changed |= (uint64_t)(values[i] != previous[i]) << i;

	uint8_t *end = put_varint(packed, changed);

	for (; changed; changed &= changed - 1) {
		int i = __builtin_ctzll(changed);
		uint64_t change = (uint64_t)values[i] - base_of(previous[i]);

		end = put_varint(end, change << 1 ^ -(change >> 63));
		previous[i] = values[i];
	}

	size_t size = (size_t)(end - packed), needed = chunk->size + size;

	if (++series->count % CHUNK_RECORDS == 0)
		resize(series, chunk, needed);
	else if (needed > chunk->capacity)
		resize(series, chunk, 4 * needed);
	memcpy(chunk->bytes + chunk->size, packed, size);
	chunk->size = (uint32_t)needed;
	chunk->latest = MAX(chunk->latest, values[series->time_at]);
}

static void read_next(const struct series *series, struct series_place *place)
{
	if (place->next % CHUNK_RECORDS == 0)
		begin_chunk(series, place);

	const uint8_t *bytes = series->chunks[place->next++ / CHUNK_RECORDS].bytes;
	const uint8_t *at = bytes + place->offset;

	for (uint64_t changed = get_varint(&at); changed; changed &= changed - 1) {
		int64_t *value = &place->values[__builtin_ctzll(changed)];
		uint64_t zigzag = get_varint(&at);

		*value = (int64_t)(base_of(*value) + (zigzag >> 1 ^ -(zigzag & 1)));
	}
	place->offset = (size_t)(at - bytes);
}

const int64_t *series_at(const struct series *series, size_t index)
{
	struct series_place *place = series->reader;
	size_t chunk_start = index - index % CHUNK_RECORDS;

	if (place->next > index + 1 || place->next < chunk_start)
		place->next = chunk_start;
	while (place->next <= index)
		read_next(series, place);
	return place->values;
}

int64_t *series_unpack(const struct series *series)
{
	size_t size = series->width * sizeof(int64_t);
	int64_t *records = alloc_zeroed(series->count + 1, size);

	for (size_t i = 0; i < series->count; i++)
		memcpy(records + i * series->width, series_at(series, i), size);
	return records;
}

bool series_find(const struct series *series, int64_t value, size_t *index)
{
	size_t low = 0, high = series->chunk_count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (series->chunks[middle].first <= value)
			low = middle + 1;
		else
			high = middle;
	}
	if (!low)
		return false;

	const struct series_place *place = series->reader;
	size_t at = (low - 1) * CHUNK_RECORDS, end = MIN(at + CHUNK_RECORDS, series->count);

	if (place->next > at && place->next <= end && place->values[0] <= value)
		at = place->next - 1;
	while (series_at(series, at)[0] < value && at + 1 < end)
		at++;
	*index = at - (place->values[0] > value);
	return true;
}

void series_drop_until(struct series *series, int64_t time)
{
	size_t full = series->count / CHUNK_RECORDS, kept = 0;

	for (size_t i = 0; i < series->chunk_count; i++) {
		struct chunk *chunk = &series->chunks[i];

		if (i >= full || chunk->latest > time) {
			series->chunks[kept++] = *chunk;
			continue;
		}
		series->count -= CHUNK_RECORDS;
		series->bytes -= chunk->capacity + CHUNK_OVERHEAD;
		free(chunk->bytes);
	}
	series->chunk_count = kept;
	if (series->reader)
		series->reader->next = 0;
}
