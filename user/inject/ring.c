/* Puts records, counts and notes into the channel. No writer ever waits for another. */
#include <string.h>

#include "inject/channel.h"

static bool reserve(struct channel_header *header, uint64_t cells, uint64_t *position)
{
	for (;;) {
		/* In this order, the tail cannot have passed the head. */
		uint64_t tail = __atomic_load_n(&header->tail, __ATOMIC_ACQUIRE);

		*position = __atomic_load_n(&header->head, __ATOMIC_RELAXED);
		if (*position - tail > RING_CELLS - cells) {
			if (tail == __atomic_load_n(&header->tail, __ATOMIC_RELAXED))
				return false;
		} else if (__atomic_compare_exchange_n(&header->head, position, *position + cells,
						       true, __ATOMIC_RELEASE, __ATOMIC_RELAXED)) {
			return true;
		}
	}
}

static size_t copy_in(struct channel_memory *channel, size_t at, const void *bytes, size_t size)
{
	size_t first = size < RING_BYTES - at ? size : RING_BYTES - at;

	memcpy(channel->cells + at, bytes, first);
	memcpy(channel->cells, (const char *)bytes + first, size - first);
	return (at + size) % RING_BYTES;
}

bool inject_put(enum inject_topic topic, enum inject_record_type type, const void *record,
		size_t size, const char *text)
{
	if (!inject_wants(topic))
		return false;

	struct channel_memory *channel = channel_get();
	struct channel_counts *counts = &channel->header.counts[topic];
	size_t length = text ? strnlen(text, DEVICE_NAME_LIMIT - 1) : 0;
	size_t total = size + (text ? length + 1 : 0);
	uint64_t position, weight = (uint64_t)record_is_counted(type);

	__atomic_add_fetch(&counts->begun, weight, __ATOMIC_RELAXED);
	if (total > MAX_RECORD_BYTES || !reserve(&channel->header, cells_of(total), &position)) {
		__atomic_add_fetch(&counts->dropped, weight, __ATOMIC_RELEASE);
		inject_still_wants(topic);
		return false;
	}

	size_t at = copy_in(channel, position % RING_CELLS * RING_CELL_BYTES, record, size);

	if (text)
		channel->cells[copy_in(channel, at, text, length)] = '\0';
	__atomic_store_n(&channel->stamps[position % RING_CELLS],
			 stamp_of_position(position) | (uint64_t)topic << STAMP_TOPIC_SHIFT |
				 (uint64_t)type << STAMP_TYPE_SHIFT | total,
			 __ATOMIC_RELEASE);
	return true;
}

void inject_count_drops(enum inject_topic topic, uint64_t count)
{
	if (count && inject_wants(topic))
		__atomic_add_fetch(&channel_get()->header.counts[topic].reported, count,
				   __ATOMIC_RELAXED);
}

void inject_note(enum inject_topic topic, const char *text)
{
	struct channel_memory *channel = channel_get();

	if (!channel)
		return;

	struct channel_header *header = &channel->header;
	size_t length = strnlen(text, CHANNEL_NOTE_BYTES - 1);
	uint32_t count = __atomic_load_n(&header->note_count, __ATOMIC_RELAXED);

	if (count >= CHANNEL_NOTES)
		return;
	for (const struct channel_note *note = header->notes; note < header->notes + count; note++)
		if (__atomic_load_n(&note->topic_plus_one, __ATOMIC_ACQUIRE) == topic + 1 &&
		    strncmp(note->text, text, CHANNEL_NOTE_BYTES - 1) == 0)
			return;
	count = __atomic_fetch_add(&header->note_count, 1, __ATOMIC_RELAXED);
	if (count >= CHANNEL_NOTES)
		return;
	memcpy(header->notes[count].text, text, length);
	__atomic_store_n(&header->notes[count].topic_plus_one, topic + 1, __ATOMIC_RELEASE);
}
