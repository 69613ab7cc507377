/* Asks the child for the frames at places in modules, and remembers them. */
#include "stack/namer.h"

#include <stdlib.h>

#include "model/alloc.h"
#include "model/clock.h"
#include "model/table.h"
#include "stack/module_client.h"
#include "stack/source_reader.h"

#define TIME_LIMIT_NS (30 * NS_PER_S)
#define KEPT_BYTES (16 << 20)

struct known_place {
	struct module_place place;
	struct frames frames; /* with only their functions, files and lines */
	size_t bytes;
	UT_hash_handle hh;
};

struct namer {
	struct module_client *client;
	struct known_place *known; /* the oldest first */
	size_t known_bytes;
};

struct namer *namer_new(void)
{
	struct namer *namer = alloc_zeroed(1, sizeof(*namer));

	namer->client = module_client_new("its frames have no names", TIME_LIMIT_NS);
	return namer;
}

static void forget_down_to(struct namer *namer, size_t bytes)
{
	while (namer->known && namer->known_bytes > bytes) {
		struct known_place *oldest = namer->known;

		HASH_REMOVE(namer->known, oldest);
		namer->known_bytes -= oldest->bytes;
		frames_clear(&oldest->frames);
		free(oldest);
	}
}

void namer_free(struct namer *namer)
{
	if (!namer)
		return;
	forget_down_to(namer, 0);
	module_client_free(namer->client);
	free(namer);
}

static char *get_text(struct packet *results)
{
	const char *text = packet_get_string(results);

	results->bad |= strlen(text) > SOURCE_TEXT_LIMIT;
	return *text && !results->bad ? (char *)text : NULL;
}

static void read_frames(struct packet *results, void *answer)
{
	struct known_place *known = answer;

	frames_clear(&known->frames);
	for (size_t left = packet_get_below(results, SOURCE_MAX_FRAMES + 1); left > 0; left--) {
		struct frame frame = { .function = get_text(results) };

		frame.file = get_text(results);
		frame.line = packet_get_below(results, UINT32_MAX + 1ULL);
		frames_add(&known->frames, &frame);
	}
	known->bytes = results->size;
}

static struct known_place *learn_place(struct namer *namer, const struct module *module,
				       struct module_place place)
{
	struct known_place *known = alloc_zeroed(1, sizeof(*known));
	struct place_question question = { REQUEST_SOURCE, place.module, place.offset, read_frames,
					   known };

	if (module_client_ask(namer->client, module, &question) != PLACE_ANSWERED)
		frames_clear(&known->frames);
	if (known->frames.count == 0)
		frames_add(&known->frames, &(struct frame){ 0 });
	known->place = place;
	known->bytes += sizeof(*known) + known->frames.capacity * sizeof(struct frame);
	forget_down_to(namer, KEPT_BYTES);
	namer->known_bytes += known->bytes;
	HASH_ADD(hh, namer->known, place, sizeof(place), known);
	return known;
}

void namer_name(struct namer *namer, const struct module *module, uint64_t offset,
		struct frames *frames)
{
	struct module_place place = { module->number, offset };
	struct known_place *known;

	HASH_FIND(hh, namer->known, &place, sizeof(place), known);
	if (!known)
		known = learn_place(namer, module, place);
	for (size_t i = 0; i < known->frames.count; i++) {
		struct frame frame = known->frames.items[i];

		frame.module = (char *)module->file.path;
		frame.offset = offset;
		frame.inlined = i + 1 < known->frames.count;
		frames_add(frames, &frame);
	}
}

char *namer_take_warning(struct namer *namer)
{
	return module_client_take_warning(namer->client);
}
