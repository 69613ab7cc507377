/* A channel's ring as a job may leave it: the words of `struct scene`, over and over. */

#include "fuzz.h"
#include "source/inject/ring_reader.h"

struct scene {
	uint64_t head; /* from the reader's tail */
	struct channel_counts counts;
	uint64_t stamps[4]; /* from the tail on, with 0 for the right position */
};

static void take(void *context, enum inject_topic topic, unsigned int type, const void *record,
		 size_t size)
{
	(void)type;
	REQUIRE(topic < TOPIC_COUNT && size <= MAX_RECORD_BYTES && !((const char *)record)[size]);
	++*(size_t *)context;
}

static void play(struct ring_reader *reader, const struct scene *scene, bool is_last)
{
	struct channel_memory *memory = reader->memory;
	uint64_t tail = reader->tail;
	struct ring_losses losses = { 0 };
	size_t taken = 0;

	memory->header.head = tail + scene->head;
	memory->header.counts[TOPIC_DEVICE] = scene->counts;
	for (size_t i = 0; i < ARRAY_SIZE(scene->stamps); i++)
		memory->stamps[(tail + i) % RING_CELLS] =
			scene->stamps[i] ^ stamp_of_position(tail + i);

	size_t count = ring_reader_drain(reader, take, &taken);

	REQUIRE((count == taken || reader->is_damaged) && reader->tail - tail <= scene->head);
	/* No record is passed on twice. */
	REQUIRE(ring_reader_drain(reader, take, &taken) == 0);
	ring_reader_count(reader, TOPIC_DEVICE, is_last, &losses);
	for (size_t i = 0; i < ARRAY_SIZE(scene->stamps); i++)
		memory->stamps[(tail + i) % RING_CELLS] = 0;
}

/* The first word is the position at which the tracer arrives. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct channel_memory memory;
	struct ring_reader reader;
	struct scene scene;

	if (size < sizeof(memory.header.head))
		return 0;
	memory.header = (struct channel_header){ 0 };
	memcpy(&memory.header.head, data, sizeof(memory.header.head));
	ring_reader_start(&reader, &memory, true);
	for (size_t at = sizeof(uint64_t); size - at >= sizeof(scene); at += sizeof(scene)) {
		memcpy(&scene, data + at, sizeof(scene));
		play(&reader, &scene, size - at < 2 * sizeof(scene));
	}
	return 0;
}
