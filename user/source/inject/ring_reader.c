/* Reads a channel's ring, of which any byte may be wrong or change at any moment. */
#include "source/inject/ring_reader.h"

#include <string.h>
#include <sys/param.h>

/* More than any process can lose between two looks. */
#define MAX_CREDIBLE_COUNT (1ULL << 40)

static struct channel_counts counts_of(const struct ring_reader *reader, enum inject_topic topic)
{
	const struct channel_counts *shared = &reader->memory->header.counts[topic];
	struct channel_counts counts;

	counts.dropped = __atomic_load_n(&shared->dropped, __ATOMIC_ACQUIRE);
	counts.begun = __atomic_load_n(&shared->begun, __ATOMIC_RELAXED);
	counts.reported = __atomic_load_n(&shared->reported, __ATOMIC_RELAXED);
	return counts;
}

void ring_reader_start(struct ring_reader *reader, struct channel_memory *memory, bool skips_past)
{
	*reader = (struct ring_reader){ .memory = memory };
	if (!skips_past)
		return;
	reader->tail = __atomic_load_n(&memory->header.head, __ATOMIC_ACQUIRE);
	__atomic_store_n(&memory->header.tail, reader->tail, __ATOMIC_RELEASE);
	for (int topic = 0; topic < TOPIC_COUNT; topic++)
		reader->seen[topic] = counts_of(reader, topic);
}

static void take(struct ring_reader *reader, uint64_t position, uint64_t stamp,
		 ring_record_function *function, void *context)
{
	_Alignas(16) char copy[MAX_RECORD_BYTES + 1];
	size_t size = stamp & MAX_RECORD_BYTES, at = position % RING_CELLS * RING_CELL_BYTES;
	size_t first = MIN(size, RING_BYTES - at);
	unsigned int type = (unsigned int)(stamp % (1U << STAMP_TOPIC_SHIFT)) >> STAMP_TYPE_SHIFT;
	unsigned int topic = (unsigned int)(stamp % STAMP_TAKEN) >> STAMP_TOPIC_SHIFT;

	if (topic >= TOPIC_COUNT) {
		reader->is_damaged = true;
		return;
	}
	memcpy(copy, reader->memory->cells + at, first);
	memcpy(copy + first, reader->memory->cells, size - first);
	copy[size] = '\0';
	reader->accounted[topic] += (uint64_t)record_is_counted(type);
	function(context, topic, type, copy, size);
}

/* The tail waits at an unfinished record, whose writer may yet go on. Those behind it are marked.
 */
size_t ring_reader_drain(struct ring_reader *reader, ring_record_function *function, void *context)
{
	struct channel_memory *memory = reader->memory;
	uint64_t head = __atomic_load_n(&memory->header.head, __ATOMIC_ACQUIRE);
	size_t count = 0;

	reader->is_damaged |= head - reader->tail > RING_CELLS;
	for (uint64_t position = reader->tail; position != head && !reader->is_damaged;) {
		uint64_t *shared = &memory->stamps[position % RING_CELLS];
		uint64_t stamp = __atomic_load_n(shared, __ATOMIC_ACQUIRE);
		uint64_t cells = cells_of(stamp & MAX_RECORD_BYTES);

		if ((stamp ^ stamp_of_position(position)) >> STAMP_POSITION_SHIFT) {
			position++;
			continue;
		}
		if (cells > head - position) {
			reader->is_damaged = true;
			break;
		}
		if (!(stamp & STAMP_TAKEN)) {
			take(reader, position, stamp, function, context);
			count++;
		}
		if (position == reader->tail) {
			reader->tail += cells;
			__atomic_store_n(&memory->header.tail, reader->tail, __ATOMIC_RELEASE);
		} else {
			__atomic_store_n(shared, stamp | STAMP_TAKEN, __ATOMIC_RELAXED);
		}
		position += cells;
	}
	return count;
}

void ring_reader_count(struct ring_reader *reader, enum inject_topic topic, bool is_last,
		       struct ring_losses *losses)
{
	struct channel_counts now = counts_of(reader, topic), *seen = &reader->seen[topic];
	uint64_t dropped = now.dropped - seen->dropped, reported = now.reported - seen->reported;
	uint64_t begun = now.begun - seen->begun;

	reader->is_damaged |= dropped > MAX_CREDIBLE_COUNT || reported > MAX_CREDIBLE_COUNT ||
			      begun > reader->accounted[topic] + MAX_CREDIBLE_COUNT;
	if (reader->is_damaged)
		return;
	seen->dropped = now.dropped;
	seen->reported = now.reported;
	reader->accounted[topic] += dropped;
	losses->ring_full += dropped;
	losses->reported += reported;
	if (is_last && begun > reader->accounted[topic])
		losses->unfinished += begun - reader->accounted[topic];
}
